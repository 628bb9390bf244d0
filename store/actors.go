package store

import "bcode/messages"

const (
	enrolmentPrefix = "enrolment/"
	historyPrefix   = "history/"
)

// SaveEnrolments is durable after the next Flush.
func (s *Store) SaveEnrolments(enrolments ...messages.Enrolment) {
	batch := changes{}
	for _, enrolment := range enrolments {
		batch[enrolmentPrefix+enrolment.Name] = encode(enrolment)
	}
	s.commitLater(batch)
}

// Enrolments returns every bridge and service that has been started.
func (s *Store) Enrolments() (enrolments []messages.Enrolment, err error) {
	err = s.scanBack(enrolmentPrefix, func(name string, raw []byte) (bool, error) {
		enrolment, err := decode[messages.Enrolment](name, raw)
		enrolments = append(enrolments, enrolment)
		return true, err
	})
	return enrolments, err
}

// SaveHistory is durable after the next Flush.
func (s *Store) SaveHistory(actor string, history messages.History) {
	s.commitLater(changes{historyPrefix + actor: encode(history)})
}

// History returns the zero value for an actor that has never failed.
func (s *Store) History(actor string) (messages.History, error) {
	raw, err := s.get(historyPrefix + actor)
	if raw == nil {
		return messages.History{}, err
	}
	return decode[messages.History](actor, raw)
}

// ForgetActor deletes what is stored of an actor that no longer exists.
func (s *Store) ForgetActor(actor string) {
	s.commitLater(changes{enrolmentPrefix + actor: nil, historyPrefix + actor: nil})
}
