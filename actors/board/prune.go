package board

import "bcode/messages"

// PruneMessages spares what an open request continues or descends from.
func (b *Board) PruneMessages(p messages.Pruning) (string, error) {
	inUse := map[string]bool{}
	for _, request := range b.open {
		inUse[request.ReplyTo], inUse[request.Root] = true, true
	}
	return b.Store.PruneMessages(p, func(request string) bool { return inUse[request] })
}
