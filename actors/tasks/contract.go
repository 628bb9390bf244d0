package tasks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bcode/actors/kit/coder"
	"bcode/actors/kit/lazy"
	"bcode/messages"
)

const (
	askForContract = `Restate a request for a code change as one JSON object, and write nothing else. Each key holds a list of short strings:
"requirements", "alternatives" (choices that the request leaves open on purpose), "constraints", "exclusions", "acceptance" (what would show that it is done), "questions".
Ask a question only if the request has two readings that differ in behaviour, API, data, security, compatibility, tests or output. How to implement it is no question. Most requests need none.`
	askToSift = `You are given a request for a code change, and numbered questions about it. Answer with one JSON object, and nothing else:
{"questions": [{"number": 1, "answered": false, "readings": [{"meaning": "...", "quote": "the request's own words that allow it"}]}]}
"answered" is true if the request settles the question already.`

	contractTokens = 1500
)

var htmlComment = lazy.Regexp(`(?s)<!--.*?-->`)

// understand ends the set-up. An agent CLI reads the request for itself, so that it goes to no other model.
func (r *run) understand(ctx context.Context) error {
	if r.task.Contract == nil && bool(r.Config().Task.Contract) && r.isBuiltIn(r.task.Agent) {
		r.say(messages.TaskWaitingNote, "the model reads the request")
		guided := len(r.task.Decisions)
		contract, err := r.makeContract(ctx)
		// Any other failure of the model meets the attempt too, which knows what to do about it.
		if refusal, ok := errors.AsType[providerError](err); err != nil && (!ok || refusal.Class == messages.Transient) {
			return err
		}
		if err := r.record(func(e *entry) {
			if len(e.Decisions) == guided {
				e.Contract = &contract
			}
		}); err != nil || r.task.Contract == nil {
			return err
		}
	}
	return r.record(func(e *entry) {
		if e.Contract != nil && len(e.Contract.Questions) > 0 {
			if r.asksFirst() {
				e.block(ambiguous(e.ID, e.Contract.Questions))
				return
			}
			e.decide(messages.ByPolicy, "Nobody can be asked these, so choose a reading and name it when you are done: "+strings.Join(e.Contract.Questions, " "))
		}
		e.Phase = messages.Implementing
		r.consider(e, designRisk)
	})
}

func ambiguous(id string, questions []string) messages.Block {
	return messages.Block{
		Code: messages.SpecAmbiguous, Cause: "the request can be read in more than one way", Questions: questions,
		Hint: "answer with `bcode task run " + id + " --clarify TEXT`",
	}
}

func askJSON[T any](ctx context.Context, m model, system, text string) (value T, ok bool, err error) {
	answer, err := m.chat(ctx, messages.Chat{System: system, Turns: []messages.Turn{{Text: clipTo(text, m.window/2)}}, MaxTokens: min(contractTokens, m.window/4)})
	value, malformed := coder.Mend[T](answer.Text)
	return value, err == nil && malformed == nil, err
}

func (r *run) makeContract(ctx context.Context) (contract messages.Contract, err error) {
	m, err := r.model(ctx)
	if err != nil {
		return contract, modelFailure(err)
	}
	request := htmlComment().ReplaceAllString(goal(r.task), "")
	for try := 0; try < 2 && len(contract.Requirements) == 0 && err == nil; try++ {
		contract, _, err = askJSON[messages.Contract](ctx, m, askForContract, request)
	}
	for _, list := range []*[]string{&contract.Requirements, &contract.Alternatives, &contract.Constraints, &contract.Exclusions, &contract.Acceptance, &contract.Questions} {
		*list = slices.DeleteFunc(append([]string{}, *list...), func(item string) bool { return strings.TrimSpace(item) == "" })
	}
	if len(contract.Questions) == 0 || err != nil {
		return contract, err
	}

	var numbered strings.Builder
	for i, question := range contract.Questions {
		fmt.Fprintf(&numbered, "%d. %s\n", i+1, question)
	}
	sifted, ok, _ := askJSON[struct{ Questions []sifting }](ctx, m, askToSift, request+"\n# Questions\n"+numbered.String()) // without an answer they stand
	for _, s := range sifted.Questions {
		if ok && s.Number >= 1 && s.Number <= len(contract.Questions) && !s.stands(request) {
			contract.Questions[s.Number-1] = ""
		}
	}
	contract.Questions = slices.DeleteFunc(contract.Questions, func(question string) bool { return question == "" })
	return contract, context.Cause(ctx)
}

// sifting is the model's second look at one question.
type sifting struct {
	Number   int
	Answered bool
	Readings []struct{ Quote string }
}

// stands is true of a question with two readings that the request's own words allow.
func (s sifting) stands(request string) bool {
	backed := 0
	for _, reading := range s.Readings {
		if quote := messages.Fold(reading.Quote); quote != "" && strings.Contains(strings.ToLower(request), quote) {
			backed++
		}
	}
	return !s.Answered && backed >= 2
}

func describeContract(c *messages.Contract) (text string) {
	if c == nil {
		return ""
	}
	for i, items := range [][]string{c.Requirements, c.Alternatives, c.Constraints, c.Exclusions, c.Acceptance} {
		for _, item := range items {
			text += "- " + []string{"Required", "Allowed", "Constraint", "Not wanted", "Shown by"}[i] + ": " + item + "\n"
		}
	}
	return text
}
