package messages

import "fmt"

// The calls about what repositories offer to each other and use of each other.
const (
	ListEndpoints Call[Scope, []ServiceEndpoint] = "intel/endpoints"
	ListLinks     Call[LinkQuery, []Link]        = "intel/links"
)

// EndpointKind is what a place in a file does for, or asks of, another service.
type EndpointKind string

const (
	HTTPRoute        EndpointKind = "http_route"
	HTTPCall         EndpointKind = "http_call"
	OpenAPIOperation EndpointKind = "openapi_operation"
	GRPCMethod       EndpointKind = "grpc_method"
	GRPCCall         EndpointKind = "grpc_call"
	GRPCHandler      EndpointKind = "grpc_handler"
	ProtoFile        EndpointKind = "proto_file"
	ProtoImport      EndpointKind = "proto_import"
	SQLTable         EndpointKind = "sql_table"
	SQLQuery         EndpointKind = "sql_query"
	TopicPublish     EndpointKind = "topic_publish"
	TopicSubscribe   EndpointKind = "topic_subscribe"
	TopicDefinition  EndpointKind = "topic_definition"
	EnvRead          EndpointKind = "env_read"
	EnvDefinition    EndpointKind = "env_definition"
	// UnreadableDefinition is a protobuf or OpenAPI file. Its name says what is wrong.
	UnreadableDefinition EndpointKind = "unreadable"
)

// Confidence is how an endpoint's name was found.
type Confidence string

const (
	// ExactName is written in place.
	ExactName Confidence = "exact"
	// ResolvedName comes through constants, variables or types.
	ResolvedName Confidence = "resolved"
	// PartialName has parts that are known only at run time, or was matched by name alone.
	PartialName Confidence = "partial"
)

// Weaker returns the less certain of the two.
func (c Confidence) Weaker(other Confidence) Confidence {
	if c == ExactName || other == PartialName {
		return other
	}
	return c
}

// ServiceEndpoint has a Commit unless it is from a working tree.
type ServiceEndpoint struct {
	Kind       EndpointKind `json:"kind"`
	Name       string       `json:"name"`
	Confidence Confidence   `json:"confidence"`
	Repo       string       `json:"repo"`
	Commit     string       `json:"commit,omitempty"`
	File       string       `json:"file"`
	Line       int          `json:"line"`
}

// Where is "repo@commit file:line".
func (e ServiceEndpoint) Where() string {
	if e.Commit == "" {
		return fmt.Sprintf("%s %s:%d", e.Repo, e.File, e.Line)
	}
	return fmt.Sprintf("%s@%.10s %s:%d", e.Repo, e.Commit, e.File, e.Line)
}

// LinkKind says which kinds of endpoint a link pairs.
type LinkKind string

const (
	HTTPLink        LinkKind = "http"
	OpenAPILink     LinkKind = "openapi"
	OpenAPIImplLink LinkKind = "openapi_impl"
	GRPCLink        LinkKind = "grpc"
	GRPCDefLink     LinkKind = "grpc_def"
	ProtoLink       LinkKind = "proto"
	SQLLink         LinkKind = "sql"
	TopicLink       LinkKind = "topic"
	TopicInfraLink  LinkKind = "topic_infra"
	EnvLink         LinkKind = "env"
)

// LinkKinds lists them all.
func LinkKinds() []LinkKind {
	return []LinkKind{HTTPLink, OpenAPILink, OpenAPIImplLink, GRPCLink, GRPCDefLink, ProtoLink, SQLLink, TopicLink, TopicInfraLink, EnvLink}
}

// Link pairs an endpoint with one in another repository that it depends on.
type Link struct {
	Kind       LinkKind   `json:"kind"`
	Contract   string     `json:"contract"`
	Confidence Confidence `json:"confidence"`
	// Ambiguous is true if another service fits the dependent as well.
	Ambiguous bool            `json:"ambiguous"`
	Dependent ServiceEndpoint `json:"dependent"`
	Provider  ServiceEndpoint `json:"provider"`
}

// LinkQuery with no Kind is for all kinds.
type LinkQuery struct {
	Scope Scope    `json:"scope"`
	Kind  LinkKind `json:"kind"`
}
