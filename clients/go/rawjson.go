package fitcontext

// JSON is cut into pieces and joined again here, never decoded, so numbers, key order and unknown fields stay.

import (
	"bytes"
	"encoding/json"
	"slices"
)

// field is one member of an object.
type field struct {
	name       string
	key, value []byte // As they were written.
}

// scanner walks JSON text. After the first fault it stays failed and reads nothing more.
type scanner struct {
	rest   []byte
	failed bool
}

func (s *scanner) skipSpace() {
	for len(s.rest) > 0 && isSpace(s.rest[0]) {
		s.rest = s.rest[1:]
	}
}

func (s *scanner) isAt(mark byte) bool {
	s.skipSpace()
	return !s.failed && len(s.rest) > 0 && s.rest[0] == mark
}

func (s *scanner) take(mark byte) bool {
	found := s.isAt(mark)
	if found {
		s.rest = s.rest[1:]
	}
	return found
}

func (s *scanner) expect(mark byte) {
	s.failed = !s.take(mark)
}

// takeKnown passes over the next value if it is this one. Comparing is far faster than parsing.
func (s *scanner) takeKnown(value []byte) bool {
	s.skipSpace()
	rest, found := bytes.CutPrefix(s.rest, value)
	// What follows tells 1 from 12.
	if !found || len(rest) == 0 || !(rest[0] == ',' || rest[0] == ']' || rest[0] == '}' || isSpace(rest[0])) {
		return false
	}
	s.rest = rest
	return true
}

// value returns a copy of the next value.
func (s *scanner) value() []byte {
	s.skipSpace()
	var value json.RawMessage
	if s.failed = s.failed || json.NewDecoder(bytes.NewReader(s.rest)).Decode(&value) != nil; !s.failed {
		s.rest = s.rest[len(value):]
	}
	return value
}

// list calls readItem at the start of each item between two brackets.
func (s *scanner) list(opening, closing byte, readItem func()) {
	if s.expect(opening); s.failed || s.take(closing) {
		return
	}
	for readItem(); s.take(','); {
		readItem()
	}
	s.expect(closing)
}

// object reads an object's fields, leaving each value to readValue.
func (s *scanner) object(readValue func(name string) []byte) (fields []field) {
	s.list('{', '}', func() {
		member := field{key: s.value()}
		s.failed = s.failed || member.key[0] != '"' || json.Unmarshal(member.key, &member.name) != nil
		if s.expect(':'); !s.failed {
			member.value = readValue(member.name)
			fields = append(fields, member)
		}
	})
	return fields
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\n' || c == '\r' || c == '\t'
}

// withValue returns fields with the value at path replaced, making any object that is missing on the way.
func withValue(fields []field, path []string, value []byte) []field {
	fields = slices.Clone(fields)
	place := slices.IndexFunc(fields, func(f field) bool { return f.name == path[0] })
	if place < 0 {
		key, _ := json.Marshal(path[0])
		place, fields = len(fields), append(fields, field{name: path[0], key: key})
	}
	if len(path) > 1 {
		inner := scanner{rest: fields[place].value}
		value = joinObject(withValue(inner.object(func(string) []byte { return inner.value() }), path[1:], value), nil)
	}
	fields[place].value = value
	return fields
}

// joinObject writes an object. A field with no value of its own gets the array of items.
func joinObject(fields []field, items [][]byte) []byte {
	pieces := append(make([][]byte, 0, 2*len(items)+4*len(fields)+4), openObject)
	for i, member := range fields {
		if i > 0 {
			pieces = append(pieces, comma)
		}
		if pieces = append(pieces, member.key, colon, member.value); member.value == nil {
			pieces = appendArray(pieces, items)
		}
	}
	return bytes.Join(append(pieces, closeObject), nil)
}

func appendArray(pieces, items [][]byte) [][]byte {
	pieces = append(pieces, openArray)
	for i, item := range items {
		if i > 0 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, item)
	}
	return append(pieces, closeArray)
}

var (
	openObject, closeObject = []byte("{"), []byte("}")
	openArray, closeArray   = []byte("["), []byte("]")
	comma, colon            = []byte(","), []byte(":")
)

// asJSON returns bytes and strings as they are, and encodes any other value.
func asJSON(value any) ([]byte, error) {
	switch value := value.(type) {
	case []byte:
		return value, nil
	case json.RawMessage:
		return value, nil
	case string:
		return []byte(value), nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return text.Bytes(), err
}
