package store

import "bcode/messages"

const (
	messagePrefix = "message/"
	detailsPrefix = "details/"

	messagesIndex = "messages/"
	inboxIndex    = "inbox/"
	threadIndex   = "thread/"
	workflowIndex = "workflow/"
)

// inlineDetails is the most that stays in a message's record. More has a key of
// its own, as plain bytes, which quoting cannot swell beyond Badger's limit.
const inlineDetails = 2 << 10

type storedMessage struct {
	messages.Message
	DetailsApart bool `json:"details_apart,omitempty"`
}

// AddMessage adds a new message to the batch.
func (b Batch) AddMessage(m messages.Message) { b.setMessage(m, true) }

func (b Batch) setMessage(m messages.Message, exists bool) {
	switch stored := (storedMessage{m, len(m.Details) > inlineDetails}); {
	case !exists:
		b[messagePrefix+m.ID], b[detailsPrefix+m.ID] = nil, nil
	case stored.DetailsApart:
		b[detailsPrefix+m.ID], stored.Details = []byte(m.Details), ""
		fallthrough
	default:
		b[messagePrefix+m.ID] = encode(stored)
	}
	indexes := []string{messagesIndex, byName(inboxIndex, m.From), byName(inboxIndex, m.To)}
	if m.RequestID != "" {
		indexes = append(indexes, byName(threadIndex, m.RequestID))
	}
	if m.Role.IsOutcome() {
		indexes = append(indexes, workflowIndex)
	}
	for _, index := range indexes {
		b.list(indexEntry(index, m.Number, m.ID), exists)
	}
}

// Message returns a NotFound error for an unknown id.
func (s *Store) Message(id string) (messages.Message, error) {
	stored, err := found[storedMessage](s, messagePrefix, "message", id)
	if err != nil || !stored.DetailsApart {
		return stored.Message, err
	}
	details, err := s.get(detailsPrefix + id)
	stored.Details = string(details)
	return stored.Message, err
}

// Headline is Message without long details.
func (s *Store) Headline(id string) (messages.Message, error) {
	stored, err := found[storedMessage](s, messagePrefix, "message", id)
	return stored.Message, err
}

// Messages returns the selected messages, oldest first.
func (s *Store) Messages(query messages.Query) ([]messages.Message, error) {
	return newest(s, narrowed(messagesIndex, inboxIndex, query), query, s.Message)
}

// Headlines is Messages without long details.
func (s *Store) Headlines(query messages.Query) ([]messages.Message, error) {
	return newest(s, narrowed(messagesIndex, inboxIndex, query), query, s.Headline)
}

func narrowed(all, byAgent string, query messages.Query) string {
	if query.Agent == "" {
		return all
	}
	return byName(byAgent, messages.Fold(query.Agent))
}

// Thread returns the messages that are linked to a request.
func (s *Store) Thread(request string) ([]messages.Message, error) {
	return newest(s, byName(threadIndex, request), messages.Query{}, s.Message)
}

// Workflow returns the newest outcomes, without long details.
func (s *Store) Workflow(limit int) ([]messages.Message, error) {
	return newest(s, workflowIndex, messages.Query{Limit: limit}, s.Headline)
}

// LastMessageNumber returns 0 if there is no message.
func (s *Store) LastMessageNumber() (int64, error) { return s.lastOrdinal(messagesIndex) }
