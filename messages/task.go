package messages

import (
	"fmt"
	"slices"
	"time"
)

// Tasks is the group of the running tasks. Each has a sandbox actor below it.
const Tasks = "tasks"

// BuiltIn names the built-in agent on the provider in use. Local is the same agent on the local model.
const BuiltIn = "builtin"

// TaskStatus is final once it is completed or cancelled. A task never fails for good: it is blocked, and can go on.
type TaskStatus string

const (
	TaskActive    TaskStatus = "active"
	TaskBlocked   TaskStatus = "blocked"
	TaskCompleted TaskStatus = "completed"
	TaskCancelled TaskStatus = "cancelled"
)

func (s TaskStatus) Final() bool { return s != TaskActive && s != TaskBlocked }

// TaskEvent is the kind published when a task has changed, and has this status.
func TaskEvent(status TaskStatus) EventKind { return EventKind("task-" + status) }

// Phase is the step that a task is at. A completed one rests in review until it is applied.
type Phase string

const (
	PhaseSetup   Phase = "setup"
	Implementing Phase = "implementing"
	Verifying    Phase = "verifying"
	Escalating   Phase = "escalating"
	PhaseReview  Phase = "review"
	PhaseDone    Phase = "done"
)

// BlockCode says why a task has stopped.
type BlockCode string

const (
	Interrupted      BlockCode = "INTERRUPTED"
	SpecAmbiguous    BlockCode = "SPEC_AMBIGUOUS"
	BudgetSpent      BlockCode = "BUDGET_SPENT"
	AgentUnavailable BlockCode = "AGENT_UNAVAILABLE"
	CannotVerify     BlockCode = "VERIFICATION_INCOMPLETE"
	CannotWork       BlockCode = "ENVIRONMENT"
)

// Block is what a task needs from the user.
type Block struct {
	Code      BlockCode `json:"code"`
	Cause     string    `json:"cause"`
	Hint      string    `json:"hint"`
	Questions []string  `json:"questions,omitempty"`
}

// Task is the ledger of one piece of work.
type Task struct {
	ID           string       `json:"id"`
	Status       TaskStatus   `json:"status"`
	Phase        Phase        `json:"phase"`
	Verification Verification `json:"verification"`
	// Attempts is the length of History.
	Attempts int    `json:"attempts"`
	Branch   string `json:"branch"`
	// Running is true from `run` until the task stops, also while it is queued or waits for a provider.
	Running bool   `json:"running"`
	Block   *Block `json:"blocked"`
	// Summary is the gate's last word.
	Summary string `json:"summary"`

	Request   string     `json:"request"`
	Criteria  []string   `json:"criteria"`
	Workspace string     `json:"workspace"`
	From      string     `json:"from,omitempty"`
	Trial     bool       `json:"trial,omitempty"`
	Repos     []TaskRepo `json:"repos"`
	// Outside are the workspace's other repositories, whose links to these are checked too.
	Outside []Repository `json:"outside,omitempty"`
	RunOptions
	// Agent is the one of Agents that has the work. Holds are why others cannot take it.
	Agent string             `json:"agent"`
	Holds map[string]Failure `json:"holds,omitempty"`
	// Path is the PATH of the last `run`, for after a reboot.
	Path string `json:"path"`

	Spent    Spent     `json:"spent"`
	Contract *Contract `json:"contract,omitempty"`
	History  []Attempt `json:"history"`
	// Decisions by the user and the frontier are guidance. The agent has been told of the first Heard of all decisions.
	Decisions   []Decision   `json:"decisions"`
	Heard       int          `json:"heard"`
	Escalations []Escalation `json:"escalations"`
	// Asked are the things for which a passing task has been sent back, each at most once.
	Asked []RemarkKind `json:"asked,omitempty"`

	Number    int64     `json:"number"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	AppliedAt time.Time `json:"applied_at,omitzero"`
	CleanedAt time.Time `json:"cleaned_at,omitzero"`
	// Tokens are those of the commands that made it and last ran it, so that a repeated call does nothing twice.
	Tokens [2]string `json:"tokens"`
}

// Unheard returns the guidance that the agent has not been given yet.
func (t Task) Unheard() []Decision {
	return slices.DeleteFunc(slices.Clone(t.Decisions[t.Heard:]), func(d Decision) bool { return !d.IsGuidance() })
}

// TaskRepo is a task's part in one repository.
type TaskRepo struct {
	Name string `json:"name"`
	// Path is the user's checkout.
	Path     string `json:"path"`
	Worktree string `json:"worktree"`
	// Its work begins at Start, and is judged from Base. They differ if it builds on work that has not passed the gate.
	Start string `json:"start"`
	Base  string `json:"base"`
	// Head is the last checkpoint. It is empty until the worktree is made.
	Head    string   `json:"head"`
	Changed []string `json:"changed"`
	// LeftOut are files that the agent has written and the branch does not have: ignored ones, secret ones, and other repositories.
	LeftOut []string `json:"left_out,omitempty"`
	Added   int      `json:"added"`
	Removed int      `json:"removed"`
}

// RunOptions leaves as it was what it does not set.
type RunOptions struct {
	Agents []string `json:"agents"`
	Budget Budget   `json:"budget"`
	// Model is in place of a cloud provider's own setting.
	Model string `json:"model,omitempty"`

	// These hold for one run. Attended says that someone is there to approve an escalation.
	Unsafe            bool `json:"unsafe_no_sandbox,omitempty"`
	ApproveFrontier   bool `json:"approve_frontier,omitempty"`
	Attended          bool `json:"attended,omitempty"`
	CondenseEachRetry bool `json:"condense_each_retry,omitempty"`
	LanguageServers   bool `json:"language_servers,omitempty"`
}

// Budget is the most that a task may spend. Tokens are the built-in agent's, less those that were cached.
type Budget struct {
	Attempts    int      `json:"max_attempts"`
	Time        Duration `json:"max_wall_clock"`
	Tokens      int      `json:"max_local_tokens"`
	Escalations int      `json:"max_escalations"`
}

// Spent is what a task has used.
type Spent struct {
	Time   Duration `json:"wall_clock"`
	Tokens int      `json:"local_tokens"`
	// Providers also has the agent CLIs, by their own account.
	Providers     []ProviderUse `json:"providers"`
	Condensations int           `json:"condensations"`
	Resumes       int           `json:"resumes"`
	ContextResets int           `json:"context_resets"`
	Verifications int           `json:"verification_runs"`
	Rejections    int           `json:"verification_failures"`
}

// ProviderUse has its cached tokens among the input tokens.
type ProviderUse struct {
	Provider string `json:"provider"`
	Calls    int    `json:"calls"`
	Failures int    `json:"failures"`
	Usage
	CachedTokens int `json:"cached_tokens"`
}

// Processed are the tokens that were read afresh or generated.
func (u ProviderUse) Processed() int { return u.InputTokens - u.CachedTokens + u.OutputTokens }

// AddUse adds to a provider's entry.
func AddUse(all []ProviderUse, use ProviderUse) []ProviderUse {
	i := slices.IndexFunc(all, func(u ProviderUse) bool { return u.Provider == use.Provider })
	if i < 0 {
		return append(all, use)
	}
	all[i] = ProviderUse{use.Provider, all[i].Calls + use.Calls, all[i].Failures + use.Failures, all[i].Plus(use.Usage), all[i].CachedTokens + use.CachedTokens}
	return all
}

// Contract is the model's reading of a request, which the request outranks.
type Contract struct {
	Requirements []string `json:"requirements"`
	Alternatives []string `json:"alternatives"`
	Constraints  []string `json:"constraints"`
	Exclusions   []string `json:"exclusions"`
	Acceptance   []string `json:"acceptance"`
	Questions    []string `json:"questions"`
}

// AttemptState is active for the last attempt at most.
type AttemptState string

const (
	AttemptActive    AttemptState = "active"
	AttemptSucceeded AttemptState = "succeeded"
	AttemptRejected  AttemptState = "rejected"
)

// Attempt is one turn of an agent and of the gate. It goes on through a restart or a failover.
type Attempt struct {
	Agent string       `json:"agent"`
	State AttemptState `json:"state"`
	// Reason is why it was rejected, or sent back although it passed. Signature is the same for the same failure.
	Reason    string `json:"reason,omitempty"`
	Signature string `json:"signature,omitempty"`
	// Account is what the agent said at its end, and Stopped why bcode ended its work, if it did.
	Account      string `json:"account,omitempty"`
	Stopped      string `json:"stopped,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	// Starts counts the times that an agent was set to it, and Kills those that something else ended.
	Starts int `json:"starts"`
	Kills  int `json:"kills,omitempty"`
}

// DecisionSource is who decided.
type DecisionSource string

const (
	ByUser     DecisionSource = "user"
	ByFrontier DecisionSource = "frontier"
	ByPolicy   DecisionSource = "policy"
)

type Decision struct {
	Source DecisionSource `json:"source"`
	Text   string         `json:"text"`
}

func (d Decision) IsGuidance() bool { return d.Source == ByUser || d.Source == ByFrontier }

// ActivityKind is a noun, a dot, and what happened to it.
type ActivityKind string

const (
	TaskCreatedNote   ActivityKind = "task.created"
	TaskResumedNote   ActivityKind = "task.resumed"
	TaskWaitingNote   ActivityKind = "task.waiting"
	TaskGuidedNote    ActivityKind = "task.guided"
	TaskStoppedNote   ActivityKind = "task.stopped"
	TaskAppliedNote   ActivityKind = "task.applied"
	TaskCleanedNote   ActivityKind = "task.cleaned"
	ClaimNote         ActivityKind = "task.claim"
	AttemptNote       ActivityKind = "attempt.started"
	SentBackNote      ActivityKind = "attempt.rejected"
	AgentSaidNote     ActivityKind = "agent.said"
	AgentToolNote     ActivityKind = "agent.tool"
	AgentStoppedNote  ActivityKind = "agent.stopped"
	FailoverNote      ActivityKind = "agent.failover"
	CondensedNote     ActivityKind = "agent.condensed"
	StageNote         ActivityKind = "verify.stage"
	VerdictNote       ActivityKind = "verify.result"
	FrontierAsksNote  ActivityKind = "frontier.proposed"
	FrontierStateNote ActivityKind = "frontier.updated"
)

// Activity is one line of a task's own timeline.
type Activity struct {
	ID   int64        `json:"id"`
	Time time.Time    `json:"time"`
	Kind ActivityKind `json:"kind"`
	Text string       `json:"text"`
}

// NewTask is safe to repeat with the same Token.
type NewTask struct {
	Token    string   `json:"token"`
	Request  string   `json:"request"`
	Criteria []string `json:"criteria"`
	From     string   `json:"from"`
	Scope    Scope    `json:"scope"`
	// Trial is for a benchmark's task, in the repository of Scope's place. Clean-up forgets it.
	Trial bool `json:"trial"`
	RunOptions
}

// TaskRun starts a task, or gives Clarify to one that runs. Wherever a task is named, the start of its id will do.
type TaskRun struct {
	Token   string `json:"token"`
	ID      string `json:"id"`
	Clarify string `json:"clarify"`
	Env     Env    `json:"env"`
	RunOptions
}

// TaskQuery selects a task's activity after an id: the newest Limit, or all with 0.
type TaskQuery struct {
	ID    string `json:"id"`
	After int64  `json:"after"`
	Limit int    `json:"limit"`
}

// TaskUpdate is a task as it is after some activity. Once it is not Running, its actors have stopped too.
type TaskUpdate struct {
	Task     Task       `json:"task"`
	Activity []Activity `json:"activity"`
}

// RepoReport is the gate's report on one repository of a task.
type RepoReport struct {
	Repo string `json:"repo"`
	Report
}

// TaskReports are the last that the gate made of a task.
type TaskReports struct {
	Task    string       `json:"task_id"`
	Reports []RepoReport `json:"reports"`
	// Compatibility is nil unless the change affects a link between repositories.
	Compatibility *Compatibility `json:"compatibility"`
}

// Verdict is the worst of the reports'. A link that is not shown to be compatible withholds task_verified.
func (r TaskReports) Verdict() (verdict Verification, summary string) {
	order := []Verification{Failing, Incomplete, TargetedPass, TestsGreen, TaskVerified}
	if len(r.Reports) == 0 {
		return Failing, "There is no change to verify."
	}
	worst := slices.MinFunc(r.Reports, func(a, b RepoReport) int {
		return slices.Index(order, a.Verification) - slices.Index(order, b.Verification)
	})
	if c := r.Compatibility; c != nil && (c.Result == Broken || (c.Result == Untested && worst.Verification == TaskVerified)) {
		link := c.Links[0]
		return map[CompatResult]Verification{Broken: Failing, Untested: TestsGreen}[c.Result], fmt.Sprintf("Each repository passes, but a link between them is %s: %s.", c.Result, link.Reason)
	}
	if len(r.Reports) > 1 {
		return worst.Verification, worst.Repo + ": " + worst.Summary
	}
	return worst.Verification, worst.Summary
}

// Cover reports whether the reports are of the task's work as it is now.
func (r TaskReports) Cover(task Task) bool {
	return !slices.ContainsFunc(task.Repos, func(repo TaskRepo) bool {
		i := slices.IndexFunc(r.Reports, func(report RepoReport) bool { return report.Repo == repo.Name })
		return (i < 0 && len(repo.Changed) > 0) || (i >= 0 && r.Reports[i].Head != repo.Head)
	})
}

// RepoDiff is a task's change in one repository, as a patch.
type RepoDiff struct {
	Repo  string `json:"repo"`
	Patch string `json:"patch"`
	// Exact is in place of Patch if it was asked for. It has every byte, binary files too.
	Exact []byte `json:"exact,omitempty"`
}

// TaskShell names a task for a call that runs git or an agent with the caller's environment.
type TaskShell struct {
	ID           string `json:"id"`
	Env          Env    `json:"env"`
	Exact        bool   `json:"exact,omitempty"`
	DeleteBranch bool   `json:"delete_branch,omitempty"`
	Unsafe       bool   `json:"unsafe_no_sandbox,omitempty"`
}

// The calls for tasks.
const (
	CreateTask     Call[NewTask, Task]           = "task/create"
	RunTask        Call[TaskRun, Task]           = "task/run"
	InterruptTask  Call[string, Task]            = "task/interrupt"
	CancelTask     Call[string, Task]            = "task/cancel"
	CleanUpTask    Call[TaskShell, Task]         = "task/cleanup"
	SaveTask       Call[TaskShell, Task]         = "task/save"
	ShowTask       Call[string, Task]            = "task"
	ListTasks      Call[Query, []Task]           = "tasks"
	ListActivity   Call[TaskQuery, []Activity]   = "task/events"
	FollowTask     Stream[TaskQuery, TaskUpdate] = "task/follow"
	DiffTask       Call[TaskShell, []RepoDiff]   = "task/diff"
	ShowReports    Call[string, TaskReports]     = "task/reports"
	RecordReports  Call[TaskReports, Task]       = "task/reports/record"
	RecordApplied  Call[string, Task]            = "task/applied"
	ProposeReview  Call[TaskShell, Escalation]   = "frontier/review"
	RuleEscalation Call[Ruling, Escalation]      = "frontier/rule"
	ListEscalation Call[string, []Escalation]    = "frontier/list"
	ShowFrontier   Call[Env, FrontierStatus]     = "frontier/status"
	ShowStats      Call[Duration, Stats]         = "stats"
)
