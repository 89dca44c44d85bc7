package decode

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/svcmap/svcmap/internal/layers/ipc/mapping"
)

// jsonText reads a string, or a number or a truth value as it is spelled. Null is empty.
func jsonText(d *jx.Decoder) (string, error) {
	switch d.Next() {
	case jx.String:
		text, err := d.StrBytes()
		return view(text), err
	case jx.Null:
		return "", d.Null()
	case jx.Number, jx.Bool:
		raw, err := d.Raw()
		return view(bytes.TrimSpace(raw)), err
	default:
		return "", errors.New("want a string or a number")
	}
}

// jsonNumber reads a number, in quotes or not. Other text gives NaN, which spoils only its own sample.
func jsonNumber(d *jx.Decoder) (float64, error) {
	text, err := jsonText(d)
	if number, failure := strconv.ParseFloat(text, 64); failure == nil {
		return number, err
	}
	return math.NaN(), err
}

func jsonLabels(d *jx.Decoder, labels mapping.Labels) (mapping.Labels, error) {
	err := d.ObjBytes(func(d *jx.Decoder, name []byte) error {
		value, err := jsonText(d)
		if labels = append(labels, mapping.Label{Name: mapping.Normal(view(name)), Value: value}); len(labels) > maxLabels {
			return errLabels
		}
		return err
	})
	return labels, err
}
