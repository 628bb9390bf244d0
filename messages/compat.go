package messages

import "slices"

// CompatResult is what has been shown of a link, or of all that a change affects.
type CompatResult string

const (
	Compatible CompatResult = "compatible"
	Broken     CompatResult = "broken"
	Untested   CompatResult = "untested"
)

// Gap is what keeps an untested link from being compatible, where more work could close it.
type Gap string

const (
	// NotExercised means that no test reaches the link.
	NotExercised Gap = "not_exercised"
	// BreakingDefinition means that the change would break a dependent that is already deployed.
	BreakingDefinition Gap = "breaking_definition"
)

// Compatibility is the judgement of the links between repositories that a change affects.
type Compatibility struct {
	// Result is the worst of the links'.
	Result  CompatResult    `json:"result"`
	Links   []CheckedLink   `json:"links"`
	Commits []CheckedCommit `json:"commits"`
	// Stale is true once a repository has moved on from its commit here.
	Stale bool `json:"stale"`
}

// CheckedCommit is one repository as it was checked.
type CheckedCommit struct {
	Repo string `json:"repo"`
	Base string `json:"base"`
	Head string `json:"head"`
}

// CheckedLink has a side's base commit if the change removes that side.
type CheckedLink struct {
	Link
	Result CompatResult `json:"result"`
	Reason string       `json:"reason"`
	Gaps   []Gap        `json:"gaps"`
	// Breaking are the edits to the definition that are not backward compatible.
	Breaking []string    `json:"breaking"`
	Runs     []CompatRun `json:"runs"`
}

// CompatRun is one command. It has the end of its output only if it did not pass.
type CompatRun struct {
	Repo    string `json:"repo"`
	Command string `json:"command"`
	// Against says which versions of the repositories it saw.
	Against string     `json:"against"`
	Result  StageState `json:"result"`
	Output  string     `json:"output,omitempty"`
	Seconds float64    `json:"seconds"`
	// Reused is true if a check of the same commits ran it, and was then cut short.
	Reused bool `json:"reused"`
}

// MarkStale takes the current head of each repository by name. One that is left out counts as unmoved.
func (c *Compatibility) MarkStale(heads map[string]string) {
	c.Stale = slices.ContainsFunc(c.Commits, func(checked CheckedCommit) bool {
		head, known := heads[checked.Repo]
		return known && head != checked.Head
	})
}

// Count is how many links have a result.
func (c Compatibility) Count(result CompatResult) (n int) {
	for _, link := range c.Links {
		if link.Result == result {
			n++
		}
	}
	return n
}

// HasGap reports whether any link has it.
func (c Compatibility) HasGap(gap Gap) bool {
	return slices.ContainsFunc(c.Links, func(link CheckedLink) bool { return slices.Contains(link.Gaps, gap) })
}
