// Reads a history of ref operations as JSON, and exits 0 only if Porcupine finds it linearizable.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/anishathalye/porcupine"
)

// Expected is the head that the operation names, or for a commit the parent that it got.
type operation struct {
	Kind, Ref, Expected, Hash string
	Status                    int
	Start, End                int64
}

// A ref's state is its head, or "" while it does not exist.
func step(state, input, _ any) (bool, any) {
	head, op := state.(string), input.(operation)
	switch {
	case op.Kind == "create" && head == "":
		return op.Status == 200, op.Hash
	case op.Kind == "create":
		return op.Status == 409, head
	case head == "":
		return op.Status == 404, head
	case op.Kind == "read":
		return op.Status == 200 && op.Hash == head, head
	case op.Kind != "commit" && op.Expected != head:
		return op.Status == 409, head
	default:
		return op.Status == 200 && op.Expected == head, op.Hash
	}
}

func main() {
	var history []operation
	if err := json.NewDecoder(os.Stdin).Decode(&history); err != nil {
		log.Fatal(err)
	}
	byRef := map[string][]porcupine.Operation{}
	for _, op := range history {
		byRef[op.Ref] = append(byRef[op.Ref], porcupine.Operation{Input: op, Call: op.Start, Return: op.End})
	}
	model := porcupine.Model{Init: func() any { return "" }, Step: step}
	for ref, operations := range byRef {
		if result := porcupine.CheckOperationsTimeout(model, operations, 5*time.Minute); result != porcupine.Ok {
			fmt.Println(ref, result)
			os.Exit(3)
		}
	}
}
