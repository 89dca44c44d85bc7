package rules

import (
	"bytes"

	"github.com/svcmap/svcmap/sinks"
)

// Stored is what an engine keeps for a key. The zero value is an absent key.
type Stored struct {
	Value []byte
	// Token is that of the batch which put the value, if this key was its fence.
	Token string
}

// Fence is the key with which the batch's token is kept, or nil if it has no token or no condition.
func Fence(batch sinks.Batch) []byte {
	if batch.Token == "" || len(batch.If) == 0 {
		return nil
	}
	return batch.If[0].Key
}

// TokenFor is the token to keep with an entry that the batch puts.
func TokenFor(batch sinks.Batch, put sinks.Entry) string {
	if bytes.Equal(put.Key, Fence(batch)) {
		return batch.Token
	}
	return put.Token
}

// ShouldApply judges a batch's conditions. False with no error means that the batch is a repeat of an applied one.
func ShouldApply(batch sinks.Batch, lookup func(key []byte) (Stored, error)) (bool, error) {
	for i, condition := range batch.If {
		stored, err := lookup(condition.Key)
		switch {
		case err != nil:
			return false, err
		case i == 0 && batch.Token != "" && stored.Token == batch.Token:
			return false, nil
		case !bytes.Equal(stored.Value, condition.Value):
			return false, sinks.ErrConflict
		}
	}
	return true, nil
}
