// Package book is the task of the example agents: a book that is longer than their budget.
package book

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Task is what the user asks.
const Task = "Read chapters 1 to 30 of the book with the tool read, one at a time, then say Done."

// Properties describes the arguments of the tool read.
var Properties = map[string]any{"chapter": map[string]any{"type": "integer"}}

// Read is the tool.
func Read(arguments string) string {
	var asked struct{ Chapter int }
	if err := json.Unmarshal([]byte(arguments), &asked); err != nil {
		return "Give the chapter as a number."
	}
	return strings.Repeat(fmt.Sprintf("In chapter %d the ship sails on through the night. ", asked.Chapter), 100)
}
