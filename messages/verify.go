package messages

// Verification is what has been shown of a change.
type Verification string

const (
	NotVerified Verification = "none"
	Failing     Verification = "failing"
	// Incomplete means that a check could not run, which is no fault of the change.
	Incomplete   Verification = "incomplete"
	TargetedPass Verification = "targeted_pass"
	// TestsGreen means that all checks pass, and that none shows the change to work.
	TestsGreen   Verification = "tests_green"
	TaskVerified Verification = "task_verified"
)

// Green reports whether the full gate has passed.
func (v Verification) Green() bool { return v == TestsGreen || v == TaskVerified }

// Report is the gate's judgement of one change.
type Report struct {
	Verification Verification `json:"verification"`
	// Summary says why, in plain words.
	Summary string `json:"summary"`
	Base    string `json:"base"`
	// Head is a commit, or empty for a working tree.
	Head     string        `json:"head"`
	Sandbox  string        `json:"sandbox"`
	Changed  []string      `json:"changed"`
	Stages   []StageResult `json:"stages"`
	Evidence []Evidence    `json:"evidence"`
	Findings []Remark      `json:"findings"`
	Mutation *Mutation     `json:"mutation"`
	// CommandSeconds is the part of Seconds in which one of the Commands ran.
	Seconds        float64 `json:"seconds"`
	CommandSeconds float64 `json:"command_seconds"`
	Commands       int     `json:"commands"`
}

// StageState is how a stage ended.
type StageState string

const (
	StagePassed  StageState = "pass"
	StageFailed  StageState = "fail"
	StageSkipped StageState = "skipped"
	// StageError is a stage that could not run.
	StageError StageState = "error"
	// StagePreexisting fails only as it does on the base.
	StagePreexisting StageState = "preexisting"
)

// StageResult has the end of the output only if the stage did not pass.
type StageResult struct {
	Name    string     `json:"name"`
	Result  StageState `json:"result"`
	Detail  string     `json:"detail"`
	Output  string     `json:"output,omitempty"`
	Seconds float64    `json:"seconds"`
}

// Evidence is a test that passed with the change, and failed without it, Runs times each.
type Evidence struct {
	Test  string `json:"test"`
	Stage string `json:"stage"`
	// FailsOn is "the base", or "the change with its behaviour removed".
	FailsOn string `json:"fails_on"`
	Runs    int    `json:"runs"`
}

// Effect is what a remark does to the verdict.
type Effect string

const (
	Fails     Effect = "fails"
	Withholds Effect = "withholds"
	Informs   Effect = "note"
)

// RemarkKind says which check made a remark.
type RemarkKind string

const (
	AboutIntegrity   RemarkKind = "integrity"
	AboutEvidence    RemarkKind = "evidence"
	AboutFlakiness   RemarkKind = "flaky"
	AboutMutation    RemarkKind = "mutation"
	AboutLinks       RemarkKind = "compatibility"
	AboutBase        RemarkKind = "preexisting"
	AboutSideEffects RemarkKind = "side-effects"
)

// Remark is one finding of the gate.
type Remark struct {
	Kind   RemarkKind `json:"kind"`
	Effect Effect     `json:"effect"`
	File   string     `json:"file,omitempty"`
	Text   string     `json:"text"`
}

func (r Remark) String() string {
	if r.File == "" {
		return r.Text
	}
	return r.File + ": " + r.Text
}

// Strength says how well the tests notice wrong versions of the changed lines.
type Strength string

const (
	Established  Strength = "established"
	Weak         Strength = "weak"
	Inconclusive Strength = "inconclusive"
)

// Mutation counts the mutants that could be built. Those at a boundary, such as <= for <, are not scored.
type Mutation struct {
	Result            Strength `json:"result"`
	Killed            int      `json:"killed"`
	Survivors         []string `json:"survivors"`
	BoundarySurvivors []string `json:"boundary_survivors"`
}
