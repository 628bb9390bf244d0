package contracts

import (
	"cmp"
	"slices"
	"strings"

	"bcode/actors/kit/lazy"
	"bcode/messages"
)

const (
	// hole stands for a part of a string that is known only at run time.
	hole = "\x00"
	// anyMethod is that of a route which takes all, or of a call whose own is not known.
	anyMethod = "ANY"
	parameter = "{}"
	// deepestValue and longestValue bound the following of constants.
	deepestValue, longestValue = 8, 16 << 10
)

// value is what is known of an expression as a string.
type value struct {
	text       string
	confidence messages.Confidence
	isFunction bool
}

func literal(text string) value { return value{text: text, confidence: messages.ExactName} }

func unknown() value { return value{text: hole, confidence: messages.PartialName} }

func (v value) plus(other value) value {
	if len(v.text)+len(other.text) > longestValue {
		return unknown()
	}
	return value{text: v.text + other.text, confidence: v.confidence.Weaker(other.confidence)}
}

// named is v as reached through a constant or a variable.
func (v value) named() value {
	v.confidence = v.confidence.Weaker(messages.ResolvedName)
	return v
}

func (v value) isWhole() bool { return v.text != "" && !strings.Contains(v.text, hole) }

// call is a call in any language, as far as the rules for endpoints care.
type call struct {
	// receiver is the last name before the function's, if there is one.
	receiver, name string
	args           []value
	// option finds a named argument, or a field of an object that is one.
	option func(name string) []value
	// prefix is that of the group of routes which the receiver stands for.
	prefix value
	// declares is true of a decorator. In Go, most functions named Get have nothing to do with HTTP.
	declares, isGo bool
	line           int
}

var (
	httpVerbs  = strings.Fields("get post put patch delete head options")
	publishes  = strings.Fields("publish publishasync publishmsg produce")
	subscribes = strings.Fields("subscribe subscribesync queuesubscribe chansubscribe subscribetopics consume consumepartition kafkaconsumer")
	// callNames are all that the rules know, in lower case.
	callNames = slices.Concat(httpVerbs, publishes, subscribes,
		strings.Fields("handle handlefunc route all any postform fetch axios request newrequest newrequestwithcontext send getenv lookupenv"))

	clientName = lazy.Regexp(`(?i)http|client|axios|requests|session|resty|superagent|^(ky|got|api)$`)
	routerName = lazy.Regexp(`(?i)(app|router|routes?|server|mux|fastify)$`)
	urlOrigin  = lazy.Regexp(`^(https?://[^/]*|` + hole + `[^/]*)`)
)

func isKnownCall(name string) bool {
	return slices.ContainsFunc(callNames, func(known string) bool { return strings.EqualFold(known, name) })
}

func (c call) arg(i int) value {
	if i < len(c.args) {
		return c.args[i]
	}
	return unknown()
}

// methods returns those that an option names, or else the default.
func (c call) methods(option, otherwise string) []value {
	if given := c.option(option); len(given) > 0 {
		return given
	}
	return []value{literal(otherwise)}
}

func (f *finder) call(c call) {
	name, first := strings.ToLower(c.name), c.arg(0)
	verb := literal(cmp.Or(map[string]string{"all": anyMethod, "any": anyMethod, "postform": "post"}[name], name))
	switch {
	case name == "getenv" || name == "lookupenv" || (name == "get" && (c.receiver == "environ" || c.receiver == "env")):
		if variableName.In(first.text) {
			f.add(messages.EnvRead, first.text, first.confidence, c.line)
		}
	case name == "handle" || name == "handlefunc":
		methods := c.methods("methods", anyMethod)
		if method, rest, ok := strings.Cut(first.text, " "); ok {
			methods, first.text = []value{literal(method)}, strings.TrimSpace(rest)
		}
		f.route(c, methods, first)
	case name == "route" && c.declares:
		f.route(c, c.methods("methods", "get"), first)
	case name == "newrequest" || (name == "request" && len(c.args) > 1 && clientName.In(c.receiver)):
		f.request(first, c.arg(1), c.line)
	case name == "newrequestwithcontext":
		f.request(c.arg(1), c.arg(2), c.line)
	case !c.isGo && (name == "fetch" || name == "axios" || name == "request"):
		f.request(c.methods("method", "get")[0], append(c.option("url"), first)[0], c.line)
	case slices.Contains(publishes, name) || (name == "send" && strings.Contains(strings.ToLower(c.receiver), "producer")):
		f.topics(messages.TopicPublish, c)
	case name == "consume" && !mentions(strings.ToLower(c.receiver), "ch", "consumer", "queue"): // as a lexer does
	case slices.Contains(subscribes, name):
		f.topics(messages.TopicSubscribe, c)
	case name == "route" || name == "send" || name == "fetch" || name == "request" || c.receiver == "":
	case c.isRoute():
		f.route(c, []value{verb}, first)
	case verb.text != anyMethod && clientName.In(c.receiver):
		f.request(verb, first, c.line)
	}
}

// isRoute tells app.get(path, handler) from api.get(path, options).
func (c call) isRoute() bool {
	if c.declares || len(c.args) < 2 {
		return c.declares
	}
	if c.receiver == "api" {
		return c.args[len(c.args)-1].isFunction || c.prefix.text != "" || (c.isGo && c.name == strings.ToUpper(c.name))
	}
	return routerName.In(c.receiver) || (!clientName.In(c.receiver) && (c.isGo || c.args[len(c.args)-1].isFunction))
}

func (f *finder) route(c call, methods []value, pattern value) {
	if c.prefix.text != "" {
		pattern = c.prefix.named().plus(pattern)
	}
	for _, method := range methods {
		if strings.HasPrefix(pattern.text, "/") {
			f.add(messages.HTTPRoute, methodName(method)+" "+routePath(pattern.text), pattern.confidence, c.line)
		}
	}
}

func (f *finder) request(method, url value, line int) {
	target := urlOrigin().ReplaceAllString(url.text, "")
	target = target[:strings.IndexAny(target+"?", "?#")]
	if !strings.HasPrefix(target, "/") {
		return
	}
	// A path with no fixed part would match any route.
	if target = routePath(target); strings.Trim(target, "/"+parameter) != "" {
		if !method.isWhole() {
			url.confidence = messages.PartialName
		}
		f.add(messages.HTTPCall, methodName(method)+" "+target, url.confidence, line)
	}
}

func methodName(method value) string {
	if slices.Contains(httpVerbs, strings.ToLower(method.text)) {
		return strings.ToUpper(method.text)
	}
	return anyMethod
}

// routePath spells the parameters of every router, and the unknown parts of a URL, in one way.
func routePath(pattern string) string {
	segments := strings.FieldsFunc(strings.TrimSuffix(pattern, "{$}"), func(r rune) bool { return r == '/' })
	for i, segment := range segments {
		if strings.ContainsAny(segment, "{<*"+hole) || segment[0] == ':' || isOpaque(segment) {
			segments[i] = parameter
		}
	}
	return "/" + strings.Join(segments, "/")
}

var (
	longWord = lazy.Regexp(`[[:alnum:]]{16,}|[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// No name has this many groups of digits, or of capitals.
	jumbled = lazy.Regexp(`\d\D+\d|([A-Z]{2}[^A-Z]+.*){2}|^\d+$`)
)

// isOpaque is true of an id or a token, such as a webhook's, which must not be shown.
func isOpaque(segment string) bool {
	return len(segment) >= 16 && slices.ContainsFunc(longWord().FindAllString(segment, -1), jumbled.In)
}

func (f *finder) topics(kind messages.EndpointKind, c call) {
	topics := slices.Concat(c.option("topic"), c.option("topics"))
	if len(topics) == 0 {
		topics = []value{c.arg(0)}
	}
	for _, topic := range topics {
		f.topic(kind, topic, c.line)
	}
}

var topicName = lazy.Regexp(`^[\w.:/*>#-]+$`)

func (f *finder) topic(kind messages.EndpointKind, name value, line int) {
	if topicName.In(name.text) {
		f.add(kind, name.text, name.confidence, line)
	}
}
