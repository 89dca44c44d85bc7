package kafka

import "encoding/binary"

// frameHead is the size of what Confluent's serializers put first: a zero, and the id of a schema in four bytes.
const frameHead = 5

// unframed takes Confluent's framing off JSON or protobuf. The payload is known by its content, so no registry is asked.
// Any other message, such as one in Avro, is returned as it is.
func unframed(message []byte) []byte {
	// The Collector puts a length before a message, which begins with a zero too.
	if len(message) <= frameHead || message[0] != 0 || int(binary.BigEndian.Uint32(message)) == len(message)-4 {
		return message
	}
	payload := message[frameHead:]
	if payload[0] == '{' || payload[0] == '[' {
		return payload
	}
	// Protobuf has the path to its type in the schema: how many indexes, and then each.
	const deepest = 4
	indexes, size := binary.Varint(payload)
	if indexes < 0 || indexes > deepest {
		return message
	}
	for ; indexes > 0 && size > 0; indexes-- {
		payload = payload[size:]
		_, size = binary.Varint(payload)
	}
	if size <= 0 || size == len(payload) {
		return message
	}
	return payload[size:]
}
