package tasks

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"bcode/actors/kit/lazy"
	"bcode/messages"
	"bcode/store/config"
)

// trigger returns why a stronger model should be asked now, or "".
type trigger func(messages.Task, config.Escalation) (messages.Trigger, string)

// mentioned returns the first of the phrases that text has as whole words, also in a path or a camelCase name.
func mentioned(phrases []string, text string) string {
	words := func(text string) string {
		var out strings.Builder
		previous := ' '
		for _, r := range text {
			if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				r = ' '
			} else if unicode.IsUpper(r) && unicode.IsLower(previous) {
				out.WriteByte(' ')
			}
			previous = r
			out.WriteRune(unicode.ToLower(r))
		}
		return " " + strings.Join(strings.Fields(out.String()), " ")
	}
	text = words(text) + " "
	for _, phrase := range phrases {
		if spelled := words(phrase); spelled != " " && (strings.Contains(text, spelled+" ") || strings.Contains(text, spelled+"s ")) {
			return phrase
		}
	}
	return ""
}

func hasFired(task messages.Task, kind messages.Trigger) bool {
	return slices.ContainsFunc(task.Escalations, func(e messages.Escalation) bool { return e.Trigger == kind })
}

func changedFiles(task messages.Task) (files []string) {
	for _, repo := range task.Repos {
		files = append(files, repo.Changed...)
	}
	return files
}

var contractFile = lazy.Regexp(`(?i)\.(proto|sql|avsc|graphql|gql)$|(^|/)migrations?/|(openapi|swagger)[^/]*\.(ya?ml|json)$`)

func designRisk(task messages.Task, rules config.Escalation) (messages.Trigger, string) {
	var signs []string
	if phrase := mentioned(rules.ArchitecturalRisk, task.Request); phrase != "" {
		signs = append(signs, "the request is about "+phrase)
	}
	if len(task.Repos) > 1 {
		signs = append(signs, "it spans several repositories")
	}
	if slices.ContainsFunc(changedFiles(task), contractFile.In) {
		signs = append(signs, "it changes a contract between services")
	}
	if len(signs) < 2 || hasFired(task, messages.DesignRisk) {
		return "", ""
	}
	return messages.DesignRisk, strings.Join(signs, ", and ")
}

// repeatedFailure counts only the failures since the last such escalation.
func repeatedFailure(task messages.Task, rules config.Escalation) (messages.Trigger, string) {
	since := task.History
	for _, e := range task.Escalations {
		if e.Trigger == messages.RepeatedFailure {
			since = task.History[min(e.Attempt, len(task.History)):]
		}
	}
	inARow, stopped := 0, 0
	for _, attempt := range since {
		if inARow++; attempt.State != messages.AttemptRejected {
			inARow = 0
		} else if attempt.Stopped != "" {
			stopped++
		}
	}
	switch last := len(since) - 1; {
	case inARow == 0:
	case strings.Contains(since[last].Stopped, "stuck"):
		return messages.RepeatedFailure, "the agent is stuck"
	case inARow >= 2 && since[last].Signature == since[last-1].Signature:
		return messages.RepeatedFailure, "it failed twice in the same way: " + since[last].Signature
	case rules.FailedAttempts > 0 && inARow >= int(rules.FailedAttempts), inARow >= 2 && rules.RejectedStrategies > 0 && stopped >= int(rules.RejectedStrategies):
		return messages.RepeatedFailure, fmt.Sprintf("%d attempts in a row have failed", inARow)
	}
	return "", ""
}

func preMergeReview(task messages.Task, rules config.Escalation) (messages.Trigger, string) {
	for _, file := range changedFiles(task) {
		if phrase := mentioned(rules.HighRiskReview, file); phrase != "" && !hasFired(task, messages.PreMergeReview) {
			return messages.PreMergeReview, fmt.Sprintf("it changes %s, and %s is high-risk", file, phrase)
		}
	}
	return "", ""
}
