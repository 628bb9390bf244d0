package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bcode/bench/changes"
	"bcode/messages"
)

func TestNothingLeavesForTheFrontierWithoutAYes(t *testing.T) {
	t.Parallel()
	u := withTasks(t, "task: {agents: [fixer]}\n", map[string]string{
		"fixer": `p=~/fixer/prompt$BCODE_ATTEMPT
if grep -q 'Go on failing' $p && ! grep -q 'advises: Try harder' $p; then : >state; exit; fi
` + mend + `; for name in token auth; do grep -q "file $name" $p && echo x >$name.txt; done; true`,
		"sage": `ls -A >~/sage/sees; if grep -q 'keep failing' ~/sage/prompt; then echo 'Try harder'; else echo APPROVE; fi`,
	})
	sent := func() string {
		defer os.Remove(u.UserHome + "/sage/prompt")
		return u.read("user/sage/prompt")
	}
	off := u.task(0, "create", "--run", "Add the file auth for "+u.UserHome+"/x with "+changes.Token())
	assert.Empty(t, off.Escalations)
	assert.Contains(t, u.exits(1, "frontier", "review", off.ID, "--yes").Stderr, "escalation is off")

	settings := u.read("bcode/config.yaml")
	u.configure(settings + "frontier: {enabled: true, provider: sage}")
	assert.Empty(t, u.task(0, "create", "--run", "--approve-frontier", "Add the file token").Escalations)
	unasked := u.task(0, "create", "--run", "Add the file auth")
	require.Len(t, unasked.Escalations, 1)
	assert.Equal(t, []any{messages.PreMergeReview, messages.Declined}, []any{unasked.Escalations[0].Trigger, unasked.Escalations[0].State})
	declined := u.exits(3, "frontier", "review", off.ID)
	assert.Regexp(t, `to: +sage\n +size: .* tokens\n +file: .*1-packet.md`, declined.Stderr)
	assert.Empty(t, sent())

	assert.Equal(t, "APPROVE\n", u.ok("frontier", "review", off.ID, "--yes"))
	packet := sent()
	assert.Contains(t, packet, "for ~/x with [redacted]")
	assert.Contains(t, packet, "+mended")
	assert.NotContains(t, packet, u.Root)
	assert.Empty(t, u.read("user/sage/sees"))

	helped := u.task(0, "create", "--run", "--approve-frontier", "Go on failing")
	assert.Equal(t, 3, helped.Attempts)
	e := helped.Escalations[0]
	assert.Equal(t, []any{messages.RepeatedFailure, messages.Advised, "helped", true}, []any{e.Trigger, e.State, e.Outcome, e.ChangedCode})
	assert.NotEmpty(t, sent())

	tmux, shows := u.terminal("task", "create", "--run", "Add the file auth")
	shows("Go ahead")
	assert.Empty(t, sent())
	require.NoError(t, tmux("send-keys", "y", "Enter").Err())
	assert.Equal(t, messages.Advised, u.awaitStopped(decode[[]messages.Task](u, "task", "list", "--limit", "1")[0].ID).Escalations[0].State)

	u.configure(settings + "frontier: {enabled: true, provider: manual}")
	stuck := u.task(3, "create", "--run", "--max-attempts", "3", "Go on failing")
	assert.Contains(t, u.read(stuck.Escalations[0].Packet), "error: no state")
	u.write("answer", "\ufeffTry harder\r\n")
	u.ok("frontier", "answer", stuck.ID, u.Root+"/answer")
	assert.Equal(t, messages.TaskVerified, u.task(0, "run", stuck.ID, "--max-attempts", "4").Verification)
	stats := decode[messages.Stats](u, "stats")
	assert.Equal(t, []int{4, 2}, []int{stats.EscalationsSent, stats.EscalationsDeclined})
	assert.Contains(t, u.ok("frontier", "status"), "1 answered_manual")
	assert.Len(t, decode[[]messages.Escalation](u, "frontier", "list", off.ID), 2)
}

func TestAWorkspaceHasItsOwnBudgetsAndFrontier(t *testing.T) {
	t.Parallel()
	u := newUser(t, "budgets: {max_attempts: 5, max_escalations: 4}\nfrontier: {enabled: true, provider: manual}")
	const own = "bcode/workspaces/repo.yaml"
	u.write(own, "budgets: {max_attempts: 2}\nfrontier: {enabled: false}\n")
	task := u.task(0, "create", "work")
	assert.Equal(t, []int{2, 4}, []int{task.Budget.Attempts, task.Budget.Escalations})
	assert.Contains(t, u.exits(1, "frontier", "review", task.ID).Stderr, own)

	u.write(own, "budgets: {max_attempts: 2}\nsandbox: {kind: none}\n")
	for _, command := range [][]string{{"task", "create", "work"}, {"task", "run", task.ID}, {"frontier", "review", task.ID}} {
		assert.Contains(t, u.exits(1, command...).Stderr, own+`:2: unknown key "sandbox"`)
	}
	u.write(own, "escalation: {failed_attempts: 1}\n")
	assert.Equal(t, 5, u.task(0, "create", "work").Budget.Attempts)
	assert.Contains(t, u.ok("frontier", "review", task.ID), "The packet is in")
}
