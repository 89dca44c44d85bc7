package engines

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"strings"
)

// stretching slows down the guessing of a secret that a person chose. It is a part of the stored format.
const stretching = 600_000

func cipherOf(secret, salt string) (cipher.AEAD, error) {
	key, err := pbkdf2.Key(sha256.New, secret, []byte(salt), stretching, 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal encrypts a text as SALT.CIPHERTEXT.
func seal(secret, text string) (string, error) {
	salt := rand.Text()
	box, err := cipherOf(secret, salt)
	if err != nil {
		return "", err
	}
	return salt + "." + base64.RawURLEncoding.EncodeToString(box.Seal(nil, nil, []byte(text), nil)), nil
}

func unseal(secret, sealed string) (string, error) {
	salt, encoded, _ := strings.Cut(sealed, ".")
	encrypted, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return "", err
	}
	box, err := cipherOf(secret, salt)
	if err != nil {
		return "", err
	}
	text, err := box.Open(nil, nil, encrypted, nil)
	return string(text), err
}
