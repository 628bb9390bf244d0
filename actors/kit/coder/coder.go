// Package coder is the built-in agent: a loop of model calls and of tools that act in the sandbox.
package coder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bcode/messages"
	"bcode/store/config"
)

const (
	// History is condensed when it passes this share of the context.
	fullShare = 0.7
	// leastPromptTokens is the smallest that a prompt is cut to.
	leastPromptTokens = 50

	// A call with the same result is pointed out at warnAtRepeats within the last recentCalls, and ends the work at stopAtRepeats.
	warnAtRepeats, stopAtRepeats, recentCalls = 3, 5, 12
	mostMalformed                             = 5
)

// Job is one stretch of work, which ends when the model answers without calling a tool.
type Job struct {
	System string
	// Prompt words the work in about so many tokens. With fresh, the model remembers nothing else.
	Prompt func(tokens int, fresh bool) string
	// Turns are the conversation so far. With Condense they are shortened first.
	Turns    []messages.Turn
	Condense bool
	Tools    []Tool
	Window   int
	Limits   config.BuiltIn

	// Chat's error is a *messages.Failure, or else ends the job as it is.
	Chat func(context.Context, messages.Chat) (messages.Answer, error)
	// Save, if set, stores the turns from an index on. Nothing is done before it is saved.
	Save func(turns []messages.Turn, from int) error
	// Steer, if set, returns what the user has said since it was last called.
	Steer func() string
	Note  func(kind messages.ActivityKind, text string)
}

// Result has the model's last answer, or else why its work was stopped.
type Result struct {
	Reply, Stopped string
	CutShort       bool
}

type loop struct {
	Job
	// promptTokens is the room for the prompt, and used the size of the last call with its answer.
	promptTokens, used int
	generated, idle    int
	recent             []string
	malformed          int
}

// Run goes on from Turns, whatever step they were cut short at.
func (j Job) Run(ctx context.Context) (Result, error) {
	l := &loop{Job: j, promptTokens: j.Window / 3}
	if len(l.Tools) == 0 {
		l.promptTokens *= 2
	}
	if _, err := l.act(ctx); err != nil {
		return Result{}, err
	}
	if err := l.begin(); err != nil {
		return Result{}, err
	}
	for n, began := 0, time.Now(); ; n++ {
		if why := l.overLimit(n, time.Since(began)); why != "" {
			return Result{Stopped: why}, nil
		}
		answer, err := l.ask(ctx)
		if err != nil {
			return Result{}, err
		}
		answer = l.mend(answer)
		if err := l.add(answer.Turn); err != nil {
			return Result{}, err
		}
		if len(answer.Calls) == 0 {
			return Result{Reply: strings.TrimSpace(answer.Text), CutShort: answer.CutShort}, nil
		}
		if text := strings.TrimSpace(answer.Text); text != "" {
			l.Note(messages.AgentSaidNote, text)
		}
		if why, err := l.act(ctx); why != "" || err != nil {
			return Result{Stopped: why}, err
		}
	}
}

func (l *loop) begin() error {
	last := len(l.Turns) - 1
	switch {
	case last < 1:
		l.Turns = nil
		return l.add(messages.Turn{Text: l.Prompt(l.promptTokens, true)})
	case l.Condense:
		return l.condense(0)
	case l.Turns[last].ByModel:
		return l.add(messages.Turn{Text: l.Prompt(l.promptTokens, false)})
	}
	// The model has not seen the last turn, so changing it costs no cached token.
	l.Turns[last].Text = l.Prompt(l.promptTokens, false)
	return l.save(last)
}

func (l *loop) add(turn messages.Turn) error {
	l.Turns = append(l.Turns, turn)
	return l.save(len(l.Turns) - 1)
}

func (l *loop) save(from int) error {
	if l.Save == nil {
		return nil
	}
	return l.Save(l.Turns, from)
}

func (l *loop) overLimit(calls int, took time.Duration) string {
	over := func(count int, limit config.Count) bool { return limit > 0 && count >= int(limit) }
	switch {
	case over(calls, l.Limits.MaxIterations):
		return fmt.Sprintf("it made %d model calls without finishing", calls)
	case over(l.generated, l.Limits.MaxTokens):
		return fmt.Sprintf("it generated %d tokens without finishing", l.generated)
	case over(l.idle, l.Limits.NoProgressTokens):
		return fmt.Sprintf("it generated %d tokens without an edit", l.idle)
	case took > l.Limits.MaxDuration.Std():
		return "it worked for " + l.Limits.MaxDuration.Std().String() + " without finishing"
	}
	return ""
}

// ask condenses the history when it nears the context's end, and further for as long as the provider refuses it.
func (l *loop) ask(ctx context.Context) (messages.Answer, error) {
	last := &l.Turns[len(l.Turns)-1]
	if l.Steer != nil {
		if said := l.Steer(); said != "" {
			last.Text = strings.TrimSpace(last.Text + "\n\n" + said)
			if err := l.save(len(l.Turns) - 1); err != nil {
				return messages.Answer{}, err
			}
		}
	}
	size := l.used + tokensOf(*last)
	if l.used == 0 {
		size = tokensOf(l.Turns...)
	}
	if len(l.Turns) > 1 && float64(size) > fullShare*float64(l.Window) {
		if err := l.condense(l.Window / 6); err != nil {
			return messages.Answer{}, err
		}
	}
	for {
		chat := messages.Chat{System: l.System, Turns: l.Turns, MaxTokens: min(int(l.Limits.MaxOutputTokens), l.Window/4)}
		for _, tool := range l.Tools {
			chat.Tools = append(chat.Tools, tool.Tool)
		}
		answer, err := l.Chat(ctx, chat)
		l.used, l.generated, l.idle = answer.Usage.InputTokens+answer.Usage.OutputTokens, l.generated+answer.Usage.OutputTokens, l.idle+answer.Usage.OutputTokens
		if failure, ok := errors.AsType[*messages.Failure](err); !ok || !strings.HasPrefix(failure.Cause, messages.ContextExceeded) {
			return answer, err
		}
		if len(l.Turns) == 1 {
			if l.promptTokens = min(l.promptTokens, tokensOf(l.Turns...)) / 2; l.promptTokens < leastPromptTokens {
				return answer, err
			}
		}
		if err := l.condense(0); err != nil {
			return answer, err
		}
	}
}

func tokensOf(turns ...messages.Turn) (tokens int) {
	for _, turn := range turns {
		tokens += len(turn.Text) + len(turn.Reasoning)
		for _, call := range turn.Calls {
			tokens += len(call.Arguments)
		}
		for _, result := range turn.Results {
			tokens += len(result.Text)
		}
	}
	return tokens / messages.BytesPerToken
}

// condense starts the conversation again from a fresh prompt, a list of the steps
// taken, and as many of the last exchanges as fit in keep tokens. It needs no model call.
func (l *loop) condense(keep int) error {
	from := len(l.Turns)
	for from >= 3 && l.Turns[from-2].ByModel && tokensOf(l.Turns[from-2:]...) <= keep {
		from -= 2
	}
	var steps []string
	for _, turn := range l.Turns[:from] {
		if turn.ByModel && turn.Text != "" {
			steps = append(steps, "- you said: "+messages.Brief(turn.Text, 200))
		}
		for _, result := range turn.Results {
			steps = append(steps, "- "+describe(result.Call)+" → "+messages.Brief(result.Text[max(0, len(result.Text)-80):], 80))
		}
	}
	first := l.Prompt(l.promptTokens, true)
	if steps = steps[max(0, len(steps)-l.Window/1000):]; len(steps) > 0 {
		first += "\n\nYour last steps, shortened to save room:\n" + strings.Join(steps, "\n")
	}
	if len(l.Turns) > 1 {
		l.Note(messages.CondensedNote, fmt.Sprintf("%d turns were condensed", from))
	}
	l.Turns, l.used = append([]messages.Turn{{Text: first}}, l.Turns[from:]...), 0
	return l.save(0)
}

// act runs the calls of the last turn, if it is the model's. It says why, if the work must stop.
func (l *loop) act(ctx context.Context) (stop string, err error) {
	if len(l.Turns) == 0 || len(l.Turns[len(l.Turns)-1].Calls) == 0 {
		return "", nil
	}
	var results []messages.ToolResult
	for _, call := range l.Turns[len(l.Turns)-1].Calls {
		l.Note(messages.AgentToolNote, describe(call))
		text, err := l.use(ctx, call)
		if err != nil {
			return "", err
		}
		l.recent = append(l.recent[max(0, len(l.recent)+1-recentCalls):], call.Name+call.Arguments+text)
		switch repeats := len(l.recent) - len(slices.DeleteFunc(slices.Clone(l.recent), func(seen string) bool { return seen == l.recent[len(l.recent)-1] })); {
		case l.malformed >= mostMalformed:
			stop = fmt.Sprintf("it made %d malformed tool calls in a row; the last: %s", l.malformed, messages.Brief(text, 200))
		case repeats >= stopAtRepeats:
			stop = "it is stuck in a loop, repeating: " + describe(call)
		case repeats >= warnAtRepeats:
			text += fmt.Sprintf("\n[You have made this call %d times with the same result. Do something else, or finish.]", repeats)
		}
		results = append(results, messages.ToolResult{Call: call, Text: text})
	}
	return stop, l.add(messages.Turn{Results: results})
}

func (l *loop) use(ctx context.Context, call messages.ToolCall) (string, error) {
	i := slices.IndexFunc(l.Tools, func(tool Tool) bool { return tool.Name == call.Name })
	args, err := parse(call.Arguments)
	if i < 0 {
		var names []string
		for _, tool := range l.Tools {
			names = append(names, tool.Name)
		}
		err = fmt.Errorf("there is no such tool; the tools are %s", strings.Join(names, ", "))
	} else if err == nil {
		err = l.Tools[i].check(args)
	}
	if l.malformed++; err != nil {
		return "Error in the call of " + call.Name + ": " + err.Error(), nil
	}
	l.malformed = 0
	limit := min(16<<10, l.Window*messages.BytesPerToken/8)
	text, edited, err := l.Tools[i].use(ctx, args, limit)
	if edited {
		l.idle = 0
	}
	return cmp.Or(strings.ToValidUTF8(clip(text, limit), "?"), "(no output)"), err
}

// clip keeps both ends: a command's errors are mostly at one of them.
func clip(text string, limit int) string {
	if len(text) <= limit+200 {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes are left out]\n%s", text[:limit/3], len(text)-limit, text[len(text)-limit*2/3:])
}
