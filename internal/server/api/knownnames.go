package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/svcmap/svcmap/internal/base/spelling"
	"github.com/svcmap/svcmap/internal/servicemap"
)

const unknownName = "%q is not in the inventory, and has had no traffic"

// requireKnown refuses a name that no node or source has. The empty name stands for all.
func (r *Watches) requireKnown(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	known, err := r.Engine.KnownNames(ctx)
	if err != nil {
		return huma.Error503ServiceUnavailable(err.Error())
	}
	if known.Has(name) {
		return nil
	}
	suggestions := known.Suggest(name)
	detail := fmt.Sprintf(unknownName+" (for one that is yet to come, give --allow-unknown or allow_unknown)%s",
		name, spelling.Hint(suggestions))
	return notFound(detail, suggestions)
}

// warnOfUnknown is for requests that must succeed whatever the name. Suggestions show a part of the map.
func (r *Watches) warnOfUnknown(ctx context.Context, name string, suggest bool) []string {
	if name == "" {
		return nil
	}
	known, err := r.Engine.KnownNames(ctx)
	if err != nil {
		return []string{fmt.Sprintf("the name %q could not be checked", name)}
	}
	if known.Has(name) {
		return nil
	}
	warning := fmt.Sprintf(unknownName, name)
	if suggest {
		warning += spelling.Hint(known.Suggest(name))
	}
	return []string{warning}
}

// idleSilences has a note for each silence whose service does not exist.
func (r *Watches) idleSilences(ctx context.Context, silences []servicemap.Silence) (notes []string) {
	if !slices.ContainsFunc(silences, func(s servicemap.Silence) bool { return s.Service != "" }) {
		return nil
	}
	known, err := r.Engine.KnownNames(ctx)
	if err != nil {
		return []string{"The silences' services could not be checked: " + err.Error()}
	}
	for _, silence := range silences {
		if silence.Service != "" && !known.Has(silence.Service) {
			notes = append(notes, fmt.Sprintf("The silence %s covers nothing: "+unknownName+".", silence.ID, silence.Service))
		}
	}
	return notes
}
