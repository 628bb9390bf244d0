package contracts

import (
	"cmp"
	"slices"
	"strings"

	"bcode/messages"
)

// Pair is a link, with all that is known of its sides.
type Pair struct {
	messages.Link
	From, To Found
}

// rule makes links of one kind.
type rule struct {
	kind       messages.LinkKind
	dependents []messages.EndpointKind
	provider   messages.EndpointKind
	// ownFirst is true if a repository that has the provider itself depends on no other for it.
	ownFirst bool
	// single is true if a dependent can have only one provider, so that several are ambiguous.
	single bool
}

func rules() []rule {
	of := func(kinds ...messages.EndpointKind) []messages.EndpointKind { return kinds }
	return []rule{
		{kind: messages.HTTPLink, dependents: of(messages.HTTPCall), provider: messages.HTTPRoute, single: true},
		{kind: messages.OpenAPILink, dependents: of(messages.HTTPCall), provider: messages.OpenAPIOperation, single: true},
		{kind: messages.OpenAPIImplLink, dependents: of(messages.HTTPRoute), provider: messages.OpenAPIOperation, single: true, ownFirst: true},
		{kind: messages.GRPCLink, dependents: of(messages.GRPCCall), provider: messages.GRPCHandler, single: true},
		{kind: messages.GRPCDefLink, dependents: of(messages.GRPCCall, messages.GRPCHandler), provider: messages.GRPCMethod, single: true},
		{kind: messages.ProtoLink, dependents: of(messages.ProtoImport), provider: messages.ProtoFile, single: true, ownFirst: true},
		{kind: messages.SQLLink, dependents: of(messages.SQLQuery), provider: messages.SQLTable, single: true, ownFirst: true},
		{kind: messages.TopicLink, dependents: of(messages.TopicSubscribe), provider: messages.TopicPublish},
		{kind: messages.TopicInfraLink, dependents: of(messages.TopicPublish, messages.TopicSubscribe), provider: messages.TopicDefinition},
		{kind: messages.EnvLink, dependents: of(messages.EnvRead), provider: messages.EnvDefinition},
	}
}

// methodKey drops the package, and the ways in which languages spell a name.
func methodKey(name string) string {
	return strings.ToLower(strings.ReplaceAll(name[strings.LastIndex(name, ".")+1:], "_", ""))
}

// names are all by which it is known.
func (f Found) names() []string { return append([]string{f.Name}, f.Aliases...) }

// index finds the endpoints of one kind that a name may mean.
type index struct {
	byName map[string][]Found
	// patterns are the routes with parameters, by their number of segments.
	patterns map[int][]Found
}

func isHTTP(kind messages.EndpointKind) bool {
	return kind == messages.HTTPCall || kind == messages.HTTPRoute || kind == messages.OpenAPIOperation
}

func keyOf(kind messages.EndpointKind, name string) string {
	switch {
	case kind == messages.GRPCCall || kind == messages.GRPCHandler || kind == messages.GRPCMethod:
		return methodKey(name)
	case isHTTP(kind):
		_, name, _ = strings.Cut(name, " ")
	}
	return name
}

func indexOf(all []Found, kind messages.EndpointKind) index {
	x := index{map[string][]Found{}, map[int][]Found{}}
	for _, f := range all {
		if f.Kind != kind {
			continue
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(f.names()))) {
			key := keyOf(kind, name)
			if x.byName[key] = append(x.byName[key], f); isHTTP(kind) && strings.Contains(key, parameter) {
				x.patterns[strings.Count(key, "/")] = append(x.patterns[strings.Count(key, "/")], f)
			}
		}
	}
	return x
}

// providers returns those that fit a dependent best.
func (x index) providers(dependent Found) (best []Found) {
	key := keyOf(dependent.Kind, dependent.Name)
	candidates := x.byName[key]
	if !isHTTP(dependent.Kind) {
		// Generated code tells services of one name apart.
		same := slices.DeleteFunc(slices.Clone(candidates), func(f Found) bool { return f.Stubs != dependent.Stubs })
		if dependent.Stubs != "" && len(same) > 0 {
			return same
		}
		return slices.Clone(candidates)
	}
	if dependent.Kind == messages.HTTPCall {
		candidates = slices.Concat(candidates, x.patterns[strings.Count(key, "/")])
	}
	top := 0
	for _, candidate := range candidates {
		score := 0
		for _, name := range candidate.names() {
			score = max(score, fit(dependent.Name, name))
		}
		if score > top {
			top, best = score, nil
		}
		if score == top && score > 0 && !slices.ContainsFunc(best, func(f Found) bool { return f.ServiceEndpoint == candidate.ServiceEndpoint }) {
			best = append(best, candidate)
		}
	}
	return best
}

// fit counts the fixed segments of a route that a request matches. It is 0 if the route does not take the request.
func fit(request, route string) (fixed int) {
	asked, offered := strings.Split(request, "/"), strings.Split(route, "/")
	if len(asked) != len(offered) || (asked[0] != offered[0] && asked[0] != anyMethod+" " && offered[0] != anyMethod+" ") {
		return 0
	}
	for i := 1; i < len(asked); i++ {
		if offered[i] != parameter && offered[i] != asked[i] {
			return 0
		} else if offered[i] != parameter {
			fixed++
		}
	}
	return fixed
}

// Confirmed drops the tentative endpoints that no definition among all bears out.
func Confirmed(all []Found) []Found {
	methods, files := indexOf(all, messages.GRPCMethod), indexOf(all, messages.ProtoFile)
	handlers := indexOf(all, messages.GRPCHandler)
	return slices.DeleteFunc(slices.Clone(all), func(f Found) bool {
		switch {
		case !f.Tentative:
			return false
		case f.Kind == messages.ProtoImport:
			return len(files.byName[f.Name]) == 0
		}
		isServed := f.Kind == messages.GRPCCall && slices.ContainsFunc(handlers.byName[methodKey(f.Name)], func(h Found) bool { return !h.Tentative })
		return !isServed && len(methods.byName[methodKey(f.Name)]) == 0
	})
}

// Links pairs the endpoints of different repositories, for the kinds given.
func Links(all []Found, kinds ...messages.LinkKind) (pairs []Pair) {
	all = Confirmed(all)
	for _, r := range rules() {
		if !slices.Contains(kinds, r.kind) {
			continue
		}
		x := indexOf(all, r.provider)
		for _, dependent := range all {
			if slices.Contains(r.dependents, dependent.Kind) {
				pairs = append(pairs, r.pair(dependent, x.providers(dependent))...)
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b Pair) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Contract, b.Contract)) })
	return pairs
}

func (r rule) pair(dependent Found, providers []Found) (pairs []Pair) {
	isOwn := func(f Found) bool { return f.Repo == dependent.Repo }
	if r.ownFirst && slices.ContainsFunc(providers, isOwn) {
		return nil
	}
	providers = slices.DeleteFunc(providers, isOwn)
	for _, provider := range providers {
		ambiguous := r.single && slices.ContainsFunc(providers, func(other Found) bool {
			return other.Repo != provider.Repo || (r.provider == messages.GRPCMethod && other.Name != provider.Name)
		})
		link := messages.Link{
			Kind: r.kind, Contract: provider.Name, Confidence: dependent.Confidence.Weaker(provider.Confidence),
			Ambiguous: ambiguous, Dependent: dependent.ServiceEndpoint, Provider: provider.ServiceEndpoint,
		}
		pairs = append(pairs, Pair{link, dependent, provider})
	}
	return pairs
}

// MethodOf returns the definition of a gRPC call or handler, in any repository, or the zero Found.
func MethodOf(all []Found, use Found) Found {
	return append(indexOf(all, messages.GRPCMethod).providers(use), Found{})[0]
}

// SameUse reports whether two endpoints of one repository ask for the same thing.
func SameUse(a, b Found) bool {
	return a.Repo == b.Repo && a.Kind == b.Kind && (a.Name == b.Name || (!isHTTP(a.Kind) && keyOf(a.Kind, a.Name) == keyOf(b.Kind, b.Name)))
}

// Successor returns what among all takes the place of a provider that a use has lost, or the zero
// Found. A looser route is none: /orders/{} takes a request for /orders/export, but does not serve it.
func Successor(all []Found, use, lost Found) Found {
	for _, f := range indexOf(Confirmed(all), lost.Kind).providers(use) {
		if !isHTTP(lost.Kind) || strings.Count(f.Name, parameter) <= strings.Count(lost.Name, parameter) {
			return f
		}
	}
	return Found{}
}
