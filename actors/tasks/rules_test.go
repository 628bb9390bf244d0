package tasks

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bcode/messages"
	"bcode/store/config"
)

func TestOnlyWholeRiskWordsTrigger(t *testing.T) {
	rules := config.DefaultTasks().Escalation
	for file, fires := range map[string]bool{
		"lexer/token.go": false, "AUTHORS": false, "oracle.py": false, "miami.ts": false, "load_balancer.go": false,
		"internal/auth/login.go": true, "src/PaymentService.java": true, "db/permissions.sql": true,
	} {
		_, reason := preMergeReview(messages.Task{Repos: []messages.TaskRepo{{Changed: []string{file}}}}, rules)
		assert.Equal(t, fires, reason != "", file)
	}
	task := messages.Task{Request: "Make the Schema\nmigration safe", Repos: []messages.TaskRepo{{}}}
	_, reason := designRisk(task, rules)
	assert.Empty(t, reason, "one sign is not enough")
	task.Repos[0].Changed = []string{"api/user.proto"}
	_, reason = designRisk(task, rules)
	assert.Contains(t, reason, "schema migration")
}

func TestAvailabilityCountsOnlyTheTimeThatAnActorWasWanted(t *testing.T) {
	start := time.Unix(1000, 0)
	at := func(second int, kind messages.EventKind, actor string) messages.Event {
		return messages.Event{Time: start.Add(time.Duration(second) * time.Second), Kind: kind, Actor: actor, Failure: messages.Crash}
	}
	events := []messages.Event{
		at(0, messages.ActorStarted, "services/web"), at(40, messages.ActorFailed, "services/web"), at(50, messages.ActorStarted, "services/web"),
		at(60, messages.ActorStopped, "services/web"), at(70, messages.ActorStarted, "tasks/t1/sandbox"),
	}
	assert.Equal(t, []messages.ActorStats{{Name: "services/web", Restarts: 1, Availability: 0.75}, {Name: "tasks/*/sandbox", Availability: 1}},
		availability(events, start.Add(20*time.Second), start.Add(100*time.Second)))
}

func TestAgentsThatTakeTurnsDoNotSwellTheLedger(t *testing.T) {
	e := &entry{Task: &messages.Task{Agent: "a"}}
	for range 100 {
		e.handOver("b")
		e.handOver("a")
	}
	assert.Len(t, e.Decisions, 2)
	assert.Len(t, e.notes, 200)
}
