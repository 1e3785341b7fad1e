// Bench replays an OpenAI Chat request call by call, and prints the median milliseconds of a warm step.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"time"

	fitcontext "fitcontext.local/client"
)

const timedSteps = 100

type recording struct {
	envelope map[string]json.RawMessage
	messages []map[string]any
}

func main() {
	target := flag.String("target", "", "the server, as HOST:PORT")
	run := flag.String("run", "", "a file that holds one OpenAI Chat request")
	budget := flag.Int("budget", 32_000, "input tokens")
	flag.Parse()
	if err := bench(*target, *run, *budget); err != nil {
		log.Fatal(err)
	}
}

func bench(target, path string, budget int) error {
	client, err := fitcontext.NewClient(target)
	if err != nil {
		return err
	}
	defer client.Close()
	var times []time.Duration
	for _, mark := range []string{"Warm-up. ", ""} {
		run, err := load(path, mark)
		if err != nil {
			return err
		}
		chat := client.Conversation(fitcontext.Options{Format: fitcontext.OpenAIChat, Budget: budget})
		if times, err = run.replay(chat); err != nil {
			return err
		}
	}
	if len(times) == 0 {
		return errors.New("the request holds no model call")
	}
	times = times[max(len(times)-timedSteps, 0):]
	slices.Sort(times)
	median := (times[(len(times)-1)/2] + times[len(times)/2]) / 2
	fmt.Printf("%.3f\n", median.Seconds()*1000)
	return nil
}

// load reads a request and puts mark before each message's text, so that the server has counted none of them.
func load(path, mark string) (run recording, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return run, err
	}
	if err := json.Unmarshal(text, &run.envelope); err != nil {
		return run, err
	}
	if err := json.Unmarshal(run.envelope["messages"], &run.messages); err != nil {
		return run, err
	}
	maps.DeleteFunc(run.envelope, func(key string, _ json.RawMessage) bool { return key == "messages" })
	for _, message := range run.messages {
		switch content := message["content"].(type) {
		case string:
			message["content"] = mark + content
		case []any:
			if mark != "" {
				message["content"] = append(content, map[string]any{"type": "text", "text": mark})
			}
		}
	}
	return run, nil
}

func (run recording) replay(chat *fitcontext.Conversation) (times []time.Duration, err error) {
	text := []byte("{")
	for key, value := range run.envelope {
		text = fmt.Appendf(text, "%q:%s,", key, value)
	}
	request := bytes.NewBuffer(append(text, `"messages":[`...))
	encoder := json.NewEncoder(request)
	encoder.SetEscapeHTML(false)
	var lastRole any
	for i, message := range run.messages {
		if message["role"] == "assistant" && (lastRole == "user" || lastRole == "tool") {
			request.WriteString("]}")
			start := time.Now()
			if _, err := chat.Fit(context.Background(), request.Bytes()); err != nil {
				return nil, err
			}
			times = append(times, time.Since(start))
			request.Truncate(request.Len() - len("]}"))
		}
		if lastRole = message["role"]; i > 0 {
			request.WriteByte(',')
		}
		if err := encoder.Encode(message); err != nil {
			return nil, err
		}
	}
	return times, nil
}
