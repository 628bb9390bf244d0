package store

import (
	"bcode/messages"
)

const (
	enrolmentPrefix = "enrolment/"
	historyPrefix   = "history/"
)

// SaveEnrolments is durable after the next Flush.
func (s *Store) SaveEnrolments(enrolments ...messages.Enrolment) {
	batch := Batch{}
	for _, enrolment := range enrolments {
		batch[enrolmentPrefix+enrolment.Name] = encode(enrolment)
	}
	s.commitLater(batch)
}

// Enrolments returns every bridge and service that has been started.
func (s *Store) Enrolments() ([]messages.Enrolment, error) {
	return records[messages.Enrolment](s, enrolmentPrefix)
}

// SaveHistory is durable after the next Flush.
func (s *Store) SaveHistory(actor string, history messages.History) {
	s.commitLater(Batch{historyPrefix + actor: encode(history)})
}

// History returns the zero value for an actor that has never failed.
func (s *Store) History(actor string) (messages.History, error) {
	return recordOrZero[messages.History](s, historyPrefix+actor)
}

// ForgetActor deletes what is stored of an actor that no longer exists.
func (s *Store) ForgetActor(actor string) {
	s.commitLater(Batch{enrolmentPrefix + actor: nil, historyPrefix + actor: nil})
}
