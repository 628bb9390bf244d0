package store

import (
	"slices"
	"strconv"
	"strings"

	"bcode/messages"
)

// A request's large texts have keys of their own, so a change of state rewrites
// little. Each index ends in the request's number and holds its id.
const (
	requestPrefix = "request/"
	detailsPrefix = "details/"
	replyPrefix   = "reply/"
	allIndex      = "requests/"
	openIndex     = "open/"
)

func partyIndex(agent string) string { return "party/" + strings.ToLower(agent) + "\x00" }

// Filed is a stored request, without its reply. Number is its place in the order of arrival.
type Filed struct {
	messages.Request
	Number int64 `json:"number"`
}

// AddRequest stores a new request durably. Its Number must be new too.
func (s *Store) AddRequest(request Filed, details string) error {
	id, place := []byte(request.ID), ordinal(request.Number)
	batch := changes{requestPrefix + request.ID: encode(request)}
	for _, index := range []string{allIndex, openIndex, partyIndex(request.From), partyIndex(request.To)} {
		batch[index+place] = id
	}
	if details != "" {
		batch[detailsPrefix+request.ID] = []byte(details)
	}
	return s.commit(batch)
}

// UpdateRequest stores a change durably, with the reply if there is one.
func (s *Store) UpdateRequest(request Filed) error {
	batch := changes{}
	if request.Reply != "" {
		batch[replyPrefix+request.ID], request.Reply = []byte(request.Reply), ""
	}
	if !request.State.Open() {
		batch[openIndex+ordinal(request.Number)] = nil
	}
	batch[requestPrefix+request.ID] = encode(request)
	return s.commit(batch)
}

// NoteRequest stores a change to an open request that a crash may lose.
func (s *Store) NoteRequest(request Filed) {
	s.commitLater(changes{requestPrefix + request.ID: encode(request)})
}

// Filed returns a NotFound error for an unknown id.
func (s *Store) Filed(id string) (Filed, error) {
	raw, err := s.get(requestPrefix + id[:min(len(id), messages.MaxLabelBytes+1)])
	if err != nil {
		return Filed{}, err
	}
	if raw == nil {
		return Filed{}, messages.Errorf(messages.NotFound, "cannot find a request with the id %q: `bcode requests` lists them", messages.Brief(id, 60))
	}
	return decode[Filed](id, raw)
}

// Request returns a request with its reply.
func (s *Store) Request(id string) (messages.Request, error) {
	filed, err := s.Filed(id)
	if err != nil || filed.State != messages.RequestAnswered {
		return filed.Request, err
	}
	reply, err := s.get(replyPrefix + id)
	filed.Reply = string(reply)
	return filed.Request, err
}

// Details returns the body of a request.
func (s *Store) Details(id string) (string, error) {
	details, err := s.get(detailsPrefix + id)
	return string(details), err
}

// Requests returns the selected requests, oldest first. It reads no others.
func (s *Store) Requests(query messages.RequestQuery) ([]messages.Request, error) {
	index := allIndex
	if query.Agent != "" {
		index = partyIndex(query.Agent)
	}
	return load(s, index, query.Limit, s.Request)
}

// OpenRequests returns the requests that wait for a reply, oldest first.
func (s *Store) OpenRequests() ([]Filed, error) { return load(s, openIndex, 0, s.Filed) }

func load[T any](s *Store, index string, limit int, byID func(string) (T, error)) ([]T, error) {
	var ids []string
	err := s.scanBack(index, func(_ string, id []byte) (bool, error) {
		ids = append(ids, string(id))
		return len(ids) != limit, nil
	})
	if err != nil {
		return nil, err
	}
	records := make([]T, 0, len(ids))
	for _, id := range slices.Backward(ids) {
		record, err := byID(id)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// LastRequestNumber returns 0 if there is no request.
func (s *Store) LastRequestNumber() (int64, error) { return s.lastOrdinal(allIndex) }

func (s *Store) lastOrdinal(prefix string) (last int64, err error) {
	err = s.scanBack(prefix, func(name string, _ []byte) (_ bool, err error) {
		last, err = strconv.ParseInt(name, 16, 64)
		return false, err
	})
	return last, err
}
