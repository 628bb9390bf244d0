package store

import "bcode/messages"

const (
	requestPrefix = "request/"

	requestsIndex = "requests/"
	partyIndex    = "party/"
	openIndex     = "open/"
	decisionIndex = "undecided/"
)

// PutRequest adds a new or changed request to the batch. before is the zero value for a new one.
func (b Batch) PutRequest(before, r messages.Request) {
	r.Reply = ""
	b[requestPrefix+r.ID] = encode(r)
	live := func(r messages.Request) bool { return r.State.Open() && !r.Imported }
	for index, member := range map[string][2]bool{
		requestsIndex: {before.ID != "", true},
		openIndex:     {live(before), live(r)},
		decisionIndex: {before.State.NeedsDecision(), r.State.NeedsDecision()},
	} {
		if member[0] != member[1] {
			b.list(indexEntry(index, r.Number, r.ID), member[1])
		}
	}
	if before.ID == "" || before.To != r.To {
		b.list(indexEntry(byName(partyIndex, r.From), r.Number, r.ID), true)
		b.list(indexEntry(byName(partyIndex, r.To), r.Number, r.ID), true)
	}
}

// NoteRequest stores a change that moves the request in no index, and that a crash may lose.
func (s *Store) NoteRequest(r messages.Request) {
	s.commitLater(Batch{requestPrefix + r.ID: encode(r)})
}

// BareRequest is Request without the reply. It returns a NotFound error for an unknown id.
func (s *Store) BareRequest(id string) (messages.Request, error) {
	return found[messages.Request](s, requestPrefix, "request", id)
}

// Request returns a request with its reply.
func (s *Store) Request(id string) (messages.Request, error) {
	request, err := s.BareRequest(id)
	if err != nil || request.ReplyID == "" {
		return request, err
	}
	reply, err := s.Message(request.ReplyID)
	request.Reply = reply.Text()
	return request, err
}

// Requests returns the selected requests, oldest first.
func (s *Store) Requests(query messages.Query) ([]messages.Request, error) {
	return newest(s, narrowed(requestsIndex, partyIndex, query), query, s.Request)
}

// OpenRequests returns those that wait for a reply and were not imported, oldest first.
func (s *Store) OpenRequests() ([]messages.Request, error) {
	return newest(s, openIndex, messages.Query{}, s.BareRequest)
}

// UndecidedRequests returns the newest that are blocked or escalated.
func (s *Store) UndecidedRequests(limit int) ([]messages.Request, error) {
	return newest(s, decisionIndex, messages.Query{Limit: limit}, s.BareRequest)
}
