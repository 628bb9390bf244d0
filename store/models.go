package store

import (
	"bcode/messages"
)

const (
	spendingPrefix = "spending/"
	ceilingPrefix  = "ceiling/"
)

// AddSpending is stored soon. One goroutine at a time calls it.
func (s *Store) AddSpending(caller, provider string, usage messages.Usage) error {
	key := byName(spendingPrefix, caller) + provider
	before, err := recordOrZero[messages.Spending](s, key)
	if err == nil {
		s.commitLater(Batch{key: encode(messages.Spending{Caller: caller, Provider: provider, Calls: before.Calls + 1, Usage: before.Plus(usage)})})
	}
	return err
}

// Spending lists every caller's totals.
func (s *Store) Spending() ([]messages.Spending, error) {
	_ = s.Flush() // on a full disk, what is stored is still worth showing
	return records[messages.Spending](s, spendingPrefix)
}

// Ceiling returns the zero value for a model that has never run out of memory.
func (s *Store) Ceiling(model string) (messages.Ceiling, error) {
	return recordOrZero[messages.Ceiling](s, ceilingPrefix+model)
}

// SetCeiling is stored soon.
func (s *Store) SetCeiling(model string, ceiling messages.Ceiling) {
	s.commitLater(Batch{ceilingPrefix + model: encode(ceiling)})
}
