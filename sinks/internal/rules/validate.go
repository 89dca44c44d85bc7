// Package rules holds the parts of the storage contract that are the same in every engine.
package rules

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/svcmap/svcmap/sinks"
)

// maxStoredKey leaves room for a wrapper to escape a key of the greatest size.
const maxStoredKey = 2*sinks.MaxKeySize + 16

// ValidateWrite returns sinks.ErrInvalid if any of the batches breaks the contract.
func ValidateWrite(namespace string, batches []sinks.Batch) error {
	for _, batch := range batches {
		if err := validateBatch(namespace, batch); err != nil {
			return err
		}
	}
	return nil
}

func validateBatch(namespace string, batch sinks.Batch) error {
	if err := ValidateNames(namespace, batch.ID); err != nil {
		return err
	}
	for _, put := range batch.Puts {
		if err := validateEntry(put); err != nil {
			return err
		}
	}
	for _, condition := range batch.If {
		if condition.Value == nil {
			condition.Value = []byte("absent")
		}
		if err := validateEntry(condition); err != nil {
			return err
		}
	}
	fence := Fence(batch)
	if fence != nil && !slices.ContainsFunc(batch.Puts, func(put sinks.Entry) bool { return bytes.Equal(put.Key, fence) }) {
		return fmt.Errorf("%w: a batch with a token must put the key of its first condition", sinks.ErrInvalid)
	}
	return nil
}

func validateEntry(entry sinks.Entry) error {
	if len(entry.Key) == 0 || len(entry.Key) > maxStoredKey {
		return fmt.Errorf("%w: a key has %d bytes, not 1 to %d", sinks.ErrInvalid, len(entry.Key), sinks.MaxKeySize)
	}
	if len(entry.Value) == 0 {
		return fmt.Errorf("%w: the value of %q is empty", sinks.ErrInvalid, entry.Key)
	}
	return nil
}

// ValidateNames returns sinks.ErrInvalid if the namespace or the id is too long.
func ValidateNames(namespace, id string) error {
	if max(len(namespace), len(id)) > sinks.MaxNameSize {
		return fmt.Errorf("%w: a namespace or id has more than %d bytes", sinks.ErrInvalid, sinks.MaxNameSize)
	}
	return nil
}

// ValidateScan returns sinks.ErrInvalid if a scan breaks the contract.
func ValidateScan(namespace, id string, limit int) error {
	if limit < 1 {
		return fmt.Errorf("%w: the limit of a scan is %d", sinks.ErrInvalid, limit)
	}
	return ValidateNames(namespace, id)
}
