package client

import (
	"context"
	"errors"

	"bcode/messages"
)

var errAnswered = errors.New("answered")

// Chat calls a model through the gateway. progress may be nil.
func Chat(ctx context.Context, c *Client, chat messages.Chat, progress func(messages.ChatChunk)) (answer messages.Answer, err error) {
	err = Follow(ctx, c, messages.CallModel, &chat, func(chunk messages.ChatChunk) error {
		switch {
		case chunk.Failure != nil:
			return chunk.Failure
		case chunk.Answer != nil:
			answer = *chunk.Answer
			return errAnswered
		case progress != nil:
			progress(chunk)
		}
		return nil
	})
	if errors.Is(err, errAnswered) {
		return answer, nil
	}
	return answer, err
}
