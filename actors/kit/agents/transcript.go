package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"bcode/actors/kit/fault"
	"bcode/messages"
	"bcode/supervisors/proc"
)

// A longer line is read in pieces. A reply grows when it is quoted as JSON.
const (
	maxJSONLine = 2 * messages.MaxReplyBytes
	maxTextLine = 64 << 10
)

// ToolMark starts the line of the log that tells of a tool call.
const ToolMark = "→ "

// lingerAfterEnd is how long a CLI may take to exit after its closing event.
const lingerAfterEnd = 5 * time.Second

// transcript is what is known of a run so far. Drivers fill it in.
type transcript struct {
	driver driver
	// zone is the CLI's, in which it prints times.
	zone    *time.Location
	now     func() time.Time
	log     io.Writer
	secrets *strings.Replacer
	stop    func()

	mu             sync.Mutex // held while a driver reads a line
	stdout, stderr lineWriter

	messages.Outcome
	ended bool
	// text gathers a reply that comes in parts.
	text proc.Capture
	// complaint is the start of what the CLI said outside its structured output.
	complaint proc.Capture
	lastError proc.LastLine
	sawEvent  bool
	usedTool  bool
	// signs counts the CLI's retries since it last made progress.
	signs   int
	resetAt time.Time
	// lastFault is an error that the CLI logged before it decided what to do about it.
	lastFault string
}

func newTranscript(d driver, env messages.Env, log io.Writer, stop func()) *transcript {
	t := &transcript{driver: d, zone: time.Local, now: time.Now, log: log, secrets: SecretsIn(env), stop: stop}
	if name := env.Get("TZ"); name != "" {
		if zone, err := time.LoadLocation(strings.TrimPrefix(name, ":")); err == nil {
			t.zone = zone
		}
	}
	t.text.Limit, t.complaint.Limit = messages.MaxReplyBytes, 4<<10
	t.stdout = lineWriter{mu: &t.mu, limit: maxJSONLine, read: func(line string) { d.stdout(t, line) }}
	t.stderr = lineWriter{mu: &t.mu, limit: maxTextLine, read: func(line string) {
		t.aside(line)
		if d.stderr != nil {
			d.stderr(t, line)
		}
	}}
	return t
}

// SecretsIn keeps the keys that bcode was given out of logs and errors, should an agent print one.
func SecretsIn(env messages.Env) *strings.Replacer {
	const shortestSecret = 8
	// The longest go first, since one secret may be the start of another.
	valueLength := func(entry string) int { return len(entry) - strings.Index(entry, "=") }
	var pairs []string
	for _, entry := range slices.SortedStableFunc(slices.Values(env), func(a, b string) int { return valueLength(b) - valueLength(a) }) {
		name, value, _ := strings.Cut(entry, "=")
		isSecret := slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(ending string) bool {
			return strings.HasSuffix(strings.ToUpper(name), ending)
		})
		if isSecret && len(value) >= shortestSecret {
			pairs = append(pairs, value, "[$"+name+"]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// say adds a line to the log.
func (t *transcript) say(text string) {
	if text != "" {
		_, _ = io.WriteString(t.log, t.secrets.Replace(strings.TrimSuffix(text, "\n"))+"\n")
	}
}

func (t *transcript) sayTool(name string, input []byte) {
	t.usedTool = true
	t.say(ToolMark + name + " " + messages.Brief(t.secrets.Replace(string(input)), 200))
}

// dropText forgets what the agent said on its way to the reply.
func (t *transcript) dropText() { t.text = proc.Capture{Limit: t.text.Limit} }

// aside takes output that is no part of the reply.
func (t *transcript) aside(line string) {
	masked := []byte(t.secrets.Replace(line))
	_, _ = t.log.Write(masked)
	_, _ = t.complaint.Write(masked)
	_, _ = t.lastError.Write(masked)
}

// parse reads a line of structured output. A field of an unexpected type is left empty.
func parse[Event any](t *transcript, line string) (event Event, ok bool) {
	err := json.Unmarshal([]byte(line), &event)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); !strings.HasPrefix(strings.TrimSpace(line), "{") || (err != nil && !mistyped) {
		t.aside(line)
		return event, false
	}
	t.sawEvent = true
	return event, true
}

// answer records the CLI's closing word of success.
func (t *transcript) answer(reply string) {
	t.Reply, t.Failure = reply, nil
	t.end()
}

// fail records the CLI's closing word of failure.
func (t *transcript) fail(failure *messages.Failure) {
	t.say("failed: " + failure.Cause)
	t.Reply, t.Failure = "", failure
	t.end()
}

func (t *transcript) end() {
	if !t.ended {
		t.ended = true
		time.AfterFunc(lingerAfterEnd, t.stop)
	}
}

// retrying takes a sign that the CLI is about to try again, and stops the run
// instead: bcode's own policy does the waiting. With lenient, the first sign
// passes, because one retry mends a dropped connection or an expired token.
func (t *transcript) retrying(failure *messages.Failure, lenient bool) {
	if t.signs++; t.ended || failure.Class.IsCrash() || (lenient && t.signs == 1) {
		return
	}
	t.fail(failure)
	t.stop()
}

// conclude gives the outcome, from the transcript and the error of the process.
func (t *transcript) conclude(err error) messages.Outcome {
	t.stdout.flush()
	t.stderr.flush()
	exit, exited := errors.AsType[interface {
		error
		ExitCode() int
	}](err)
	if t.driver.exit != nil && (err == nil || exited) {
		status := 0
		if exited {
			status = exit.ExitCode()
		}
		t.driver.exit(t, status)
	}

	known, isKnown := errors.AsType[*messages.Failure](err)
	switch {
	case t.Failure != nil:
	case t.text.Overflowed || len(t.Reply) > messages.MaxReplyBytes:
		t.Failure = messages.Fail(messages.MalformedResponse, "its reply is over 16 MiB")
	case t.ended && strings.TrimSpace(t.Reply) != "":
	case t.ended || err == nil:
		t.Failure = messages.Fail(messages.MalformedResponse, "it ended without a reply%s", t.lastWords())
	case isKnown:
		t.Failure = known
	default:
		t.Failure = messages.Fail(messages.Crash, "%v%s", err, t.lastWords())
	}
	if t.Failure != nil {
		t.Reply, t.Failure.Cause = "", cmp.Or(t.secrets.Replace(t.Failure.Cause), "it failed and gave no reason"+t.lastWords())
		t.Failure.ResetAt = fault.Believable(cmp.Or(t.resetAt, t.Failure.ResetAt), t.now())
	}
	t.Reply = strings.ToValidUTF8(strings.TrimRight(t.Reply, "\r\n"), "?")
	// These are added up and stored, and the id becomes an argument.
	const most = math.MaxInt32
	used := t.Usage
	t.Usage = messages.Usage{InputTokens: min(max(used.InputTokens, 0), most), OutputTokens: min(max(used.OutputTokens, 0), most), CostUSD: min(max(used.CostUSD, 0), most)}
	if messages.CheckLabel("id", t.Conversation) != nil || strings.HasPrefix(t.Conversation, "-") {
		t.Conversation = ""
	}
	return t.Outcome
}

func (t *transcript) lastWords() string {
	if line := t.lastError.String(); line != "" {
		return ": " + line
	}
	return ""
}

// lineWriter calls read with each line, including its line break.
type lineWriter struct {
	mu      *sync.Mutex
	limit   int
	read    func(line string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		w.partial = append(w.partial, line...)
		if line[len(line)-1] == '\n' || len(w.partial) >= w.limit {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	line := string(w.partial)
	w.partial = w.partial[:0]
	w.read(line)
}
