package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/messages"
)

func age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return Span(time.Since(t))
}

// Message shows one in full.
func Message(m messages.Message) string {
	head := fmt.Sprintf("%s  %s → %s  %s  %s", m.Time.Local().Format(time.DateTime), m.From, cmp.Or(m.To, "anyone"), m.Role, m.ID)
	if m.RequestID != "" {
		head += "  about " + m.RequestID
	}
	text := messages.Clean(head) + "\n" + indent(m.Summary) + indent(m.Details)
	if m.Task != "" {
		text += indent("task: " + m.Task)
	}
	if len(m.Files) > 0 {
		text += indent("files: " + strings.Join(m.Files, ", "))
	}
	return text
}

// Messages shows each in full.
func Messages(all []messages.Message) string {
	var text strings.Builder
	for _, m := range all {
		text.WriteString(Message(m))
	}
	return text.String()
}

func headlines(all []messages.Message) string {
	return Table("AGE,FROM,TO,ROLE,SUMMARY", all, func(m messages.Message) (_, _ []string) {
		return []string{age(m.Time), m.From, m.To, string(m.Role), messages.Brief(m.Summary, 60)}, nil
	})
}

// Requests shows the start of each reply, or with full all of it.
func Requests(requests []messages.Request, full bool) string {
	return Table("ID,STATE,FROM,TO,AGE,TOKENS,SUMMARY", requests, func(r messages.Request) (cells, under []string) {
		cells = []string{r.ID, string(r.State), r.From, r.To, age(r.CreatedAt), Usage(r.Usage), messages.Brief(r.Summary, 60)}
		switch result := cmp.Or(r.Reply, r.Error); {
		case full:
			under = []string{r.Summary, "↳ " + cmp.Or(result, "no reply yet"), r.Note}
		case result != "":
			under = []string{"↳ " + messages.Brief(result, 200)}
		}
		if r.FollowUps > 0 {
			under = append(under, fmt.Sprintf("follow-ups: %d", r.FollowUps))
		}
		return cells, under
	})
}

// HoldUp says why a request waits, and what to do.
func HoldUp(held messages.Status) string {
	text := held.Error
	if held.Failure != messages.Unavailable {
		text = fmt.Sprintf("%s is in state %s (%s: %s)", held.Name, held.State, held.Failure, held.Error)
	}
	if held.RetryAt != nil {
		text += ", next try in " + Span(time.Until(*held.RetryAt))
	}
	return messages.Clean(text + "\n  next: " + held.Hint)
}

func Claims(claims []messages.Claim) string {
	return Table("AGENT,SCOPE,STATE,AGE,FILES,REPOSITORY", claims, func(c messages.Claim) (_, _ []string) {
		return []string{c.Agent, c.Scope, string(c.State), age(c.CreatedAt), List(c.Files), cmp.Or(c.Repo, "any")},
			[]string{messages.Brief(c.Summary, 200), messages.Brief(c.Note, 200)}
	})
}

func conflicts(all []messages.Conflict) string {
	return Table("OVER,CLAIM,AND", all, func(c messages.Conflict) (_, _ []string) {
		return []string{c.Over, c.First.Agent + ": " + c.First.Scope, c.Second.Agent + ": " + c.Second.Scope}, nil
	})
}

func Sessions(sessions []messages.Session) string {
	return Table("AGENT,SCOPE,STATE,BRANCH,PATH", sessions, func(s messages.Session) (cells, under []string) {
		under = []string{s.Note, s.CloseNote}
		if s.SavedRef != "" {
			under = append(under, "uncommitted work is saved in "+s.SavedRef)
		}
		if s.Kept != "" {
			under = append(under, "the worktree is kept: "+s.Kept)
		}
		return []string{s.Agent, s.Scope, string(s.State), s.Branch, s.Path}, under
	})
}

// Remedy words one step.
func Remedy(r messages.Remedy) string {
	format := map[messages.RemedyKind]string{
		messages.Handoff:     "%s: tell %s, whose claim %q has %s",
		messages.ExpandClaim: "%s: add to %s's claim %q: %s",
		messages.SplitClaim:  "%s: give %s the new claim %q: %s",
	}[r.Action]
	return messages.Clean(fmt.Sprintf(format, r.Action, r.Agent, r.Scope, List(r.Files)))
}

// Drifts shows each session's changes, and with advice what to do about them.
func Drifts(drifts []messages.Drift, advice bool) string {
	return Table("AGENT,SCOPE,STATUS,CHANGED,OUTSIDE ITS CLAIM", drifts, func(d messages.Drift) (cells, under []string) {
		if advice {
			for _, remedy := range d.Remedies {
				under = append(under, Remedy(remedy))
			}
			under = append(under, d.Advice)
		}
		return []string{d.Agent, d.Scope, string(d.Status), List(d.Changed), List(d.Outside)}, under
	})
}

func Teammates(team []messages.Teammate) string {
	return Table("AGENT,AVAILABLE,OVERRIDE,QUEUE,WHY", team, func(t messages.Teammate) (_, _ []string) {
		override := string(t.State)
		if !t.Until.IsZero() {
			override += " for " + Span(time.Until(t.Until))
		}
		if t.Note != "" && !t.State.Bars() {
			t.Why += " (" + t.Note + ")"
		}
		return []string{t.Agent, YesOrNo(t.Available), override, fmt.Sprint(t.Queue), t.Why}, nil
	})
}

// Routing gives the choice, then every agent's score.
func Routing(routing messages.Routing) string {
	return Choice(routing) + "\n\n" + Table("AGENT,SCORE,AVAILABLE,REASONS", routing.Scores, func(s messages.Score) (_, _ []string) {
		available := YesOrNo(s.Available)
		if !s.Available {
			available += ": " + messages.Brief(s.Why, 50)
		}
		return []string{s.Agent, fmt.Sprint(s.Score), available, strings.Join(s.Reasons, ", ")}, nil
	})
}

// Choice says in a line whom routing chose, and why.
func Choice(routing messages.Routing) string {
	if routing.Agent == "" {
		return "No agent is available; a request would wait for one."
	}
	why := cmp.Or(strings.Join(routing.Scores[0].Reasons, ", "), "no rule gives another agent more")
	if !routing.Available {
		why += "; no bridge is up yet"
	}
	return messages.Clean(fmt.Sprintf("%s (%s)", routing.Agent, why))
}

func Profiles(profiles []messages.Profile) string {
	return Table("AGENT,MAX RESTARTS,COOL-OFF,SWEEPS EVERY,CLAIMS FILES,REPOSITORY", profiles, func(p messages.Profile) (_, _ []string) {
		s, limit, coolOff, sweep := p.WithDefaults(), "", "", ""
		if s.MaxRestarts != nil {
			limit = fmt.Sprint(*s.MaxRestarts)
		}
		if s.CoolOff != 0 {
			coolOff = s.CoolOff.String()
		}
		if *s.AutoSweep {
			sweep = s.SweepInterval.String()
		}
		return []string{p.Agent, limit, coolOff, sweep, YesOrNo(*s.ClaimOnFiles), s.Repo}, nil
	})
}

// Overview leaves out what is empty.
func Overview(o messages.Overview) string {
	troubled := slices.DeleteFunc(slices.Clone(o.Bridges), func(row messages.Status) bool { return row.Failure == "" })
	var sections []string
	for _, section := range [][2]string{
		{"Agents", Teammates(o.Agents)},
		{"Bridges in trouble", Table("NAME,STATE", troubled, func(row messages.Status) (_, _ []string) { return []string{row.Name, string(row.State)}, Trouble(row) })},
		{"Latest messages", headlines(o.Latest)},
		{"Requests", Requests(o.Requests, false)},
		{"Workflow", headlines(o.Workflow)},
		{"Open claims", Claims(o.Claims)},
		{"Conflicts", conflicts(o.Conflicts)},
		{"Finished claims", Claims(o.Resolved)},
		{"Sessions", Drifts(o.Sessions, true)},
	} {
		if section[1] != "" {
			sections = append(sections, section[0]+"\n"+indent(section[1]))
		}
	}
	return strings.Join(sections, "\n")
}
