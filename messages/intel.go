package messages

// Intel is the group of the indexer and the language servers.
const Intel = "intel"

// Indexer is the actor that keeps the code graphs.
const Indexer = Intel + "/indexer"

// The calls on code. SearchCode to ShowArchitecture are answered from the graph, and
// the Find calls by a language server where there is one.
const (
	IndexRepos       Stream[IndexWish, IndexProgress] = "index"
	SearchCode       Call[CodeQuery, CodeAnswer]      = "intel/search"
	TraceCode        Call[CodeQuery, CodeAnswer]      = "intel/trace"
	ShowSnippet      Call[CodeQuery, CodeAnswer]      = "intel/snippet"
	ShowImpact       Call[CodeQuery, CodeAnswer]      = "intel/impact"
	ShowArchitecture Call[CodeQuery, []Architecture]  = "intel/architecture"
	FindSymbol       Call[CodeQuery, CodeAnswer]      = "intel/symbol"
	FindRefs         Call[CodeQuery, CodeAnswer]      = "intel/refs"
	FindImpls        Call[CodeQuery, CodeAnswer]      = "intel/impls"
	PackCode         Call[PackWish, Pack]             = "intel/pack"
	// AskCode gives any query's answer as plain text, for an agent.
	AskCode Call[CodeQuestion, string] = "intel/ask"
)

// IndexWish asks for the graphs to be brought up to date. Fast trusts the times of
// folders, as queries do, where otherwise git is asked for the files again.
type IndexWish struct {
	Scope Scope `json:"scope"`
	Fast  bool  `json:"fast"`
}

// IndexProgress counts the changed files of one repository. The last one has Reports or an Error.
type IndexProgress struct {
	Repo    string        `json:"repo"`
	Done    int           `json:"done"`
	Total   int           `json:"total"`
	Reports []IndexReport `json:"reports,omitempty"`
	Error   *Error        `json:"error,omitempty"`
}

// IndexReport is a repository's graph after `index`.
type IndexReport struct {
	Repo string `json:"repo"`
	// Files are those in the graph, of which Parsed were read anew.
	Files   int `json:"files"`
	Parsed  int `json:"parsed"`
	Symbols int `json:"symbols"`
	// Skipped counts the files left out, by reason.
	Skipped map[string]int `json:"skipped"`
	// Broken are the files that did not parse in full.
	Broken []string `json:"broken"`
	Notes  []string `json:"notes"`
}

// CodeQuery is any query. Each kind reads only the fields that it needs.
type CodeQuery struct {
	Scope Scope `json:"scope"`
	// Root is a worktree to ask in place of Scope's repositories.
	Root string `json:"root"`
	Name string `json:"name"`
	// Limit of 0 is all. Depth of 0 is two calls.
	Limit int `json:"limit"`
	Depth int `json:"depth"`
	// Body asks for the text of a definition.
	Body bool `json:"body"`
	// Base is what the working tree is compared with, if not the default branch.
	Base string `json:"base"`
}

// CodeQuestion is a query in the checkout that holds Dir. Kind is the last word of its command.
type CodeQuestion struct {
	Dir  string `json:"dir"`
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// CodeAnswer has Notes on what the answer leaves out.
type CodeAnswer struct {
	Symbols []Symbol `json:"symbols"`
	Notes   []string `json:"notes"`
}

// Relation is why a symbol is in a trace or an impact.
type Relation string

const (
	Subject Relation = "subject"
	Changed Relation = "changed"
	Caller  Relation = "caller"
	Callee  Relation = "callee"
)

// Symbol is a definition. In a list of references, Line is that of the reference within it.
type Symbol struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	File string `json:"file"`
	Line int    `json:"line"`
	End  int    `json:"end_line,omitempty"`
	Repo string `json:"repo"`
	// Parent is the type or function that holds it.
	Parent string `json:"parent,omitempty"`

	Relation Relation `json:"relation,omitempty"`
	// Depth counts the calls from the subject. Via is the symbol one call nearer, and CallLine is in the caller.
	Depth    int    `json:"depth,omitempty"`
	Via      string `json:"via,omitempty"`
	CallLine int    `json:"call_line,omitempty"`
	// Guess marks what was linked by its name alone.
	Guess bool `json:"guess"`

	// Source is "graph", or the language server that answered.
	Source    string `json:"source"`
	Signature string `json:"signature,omitempty"`
	Text      string `json:"text,omitempty"`
}

// FullName includes the parent's.
func (s Symbol) FullName() string {
	if s.Parent == "" {
		return s.Name
	}
	return s.Parent + "." + s.Name
}

// Architecture is the outline of one repository.
type Architecture struct {
	Repo        string   `json:"repo"`
	Languages   []Part   `json:"languages"`
	Folders     []Part   `json:"folders"`
	EntryPoints []Symbol `json:"entry_points"`
}

// Part is the source files of one language or folder. Imports are the folders that it uses.
type Part struct {
	Name    string   `json:"name"`
	Files   int      `json:"files"`
	Lines   int      `json:"lines"`
	Symbols int      `json:"symbols"`
	Imports []string `json:"imports"`
}

// PackWish asks for the context pack that a request would get in the checkout that holds Dir.
type PackWish struct {
	Dir     string `json:"dir"`
	Request string `json:"request"`
	Tokens  int    `json:"tokens"`
}

// Pack is code for an agent to start from, and the files that it came from.
type Pack struct {
	Text  string   `json:"text"`
	Files []string `json:"files"`
}
