// A streaming agent on anthropic-sdk-go. The middleware is all that it knows of fitting.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	fitcontext "fitcontext.local/client"
	"fitcontext.local/client/examples/book"
)

func main() {
	client, err := fitcontext.NewClient(cmp.Or(os.Getenv("FITCONTEXT_TARGET"), "127.0.0.1:50051"))
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fitting := client.Middleware(fitcontext.Options{Budget: 16_000, Policy: &fitcontext.Policy{AgentNotice: true}})
	model := anthropic.NewClient(option.WithMiddleware(fitting))

	read := anthropic.ToolParam{Name: "read", InputSchema: anthropic.ToolInputSchemaParam{Properties: book.Properties}}
	request := anthropic.MessageNewParams{
		Model:     "MODEL",
		MaxTokens: 1024,
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(book.Task))},
		Tools:     []anthropic.ToolUnionParam{{OfTool: &read}},
	}
	for {
		var reply anthropic.Message
		stream := model.Messages.NewStreaming(context.Background(), request)
		for stream.Next() {
			if err := reply.Accumulate(stream.Current()); err != nil {
				log.Fatal(err)
			}
		}
		if err := cmp.Or(stream.Err(), stream.Close()); err != nil {
			log.Fatal(err)
		}
		var results []anthropic.ContentBlockParamUnion
		for _, block := range reply.Content {
			switch block.Type {
			case "text":
				fmt.Println(block.Text)
			case "tool_use":
				results = append(results, anthropic.NewToolResultBlock(block.ID, book.Read(string(block.Input)), false))
			}
		}
		if len(results) == 0 {
			return
		}
		request.Messages = append(request.Messages, reply.ToParam(), anthropic.NewUserMessage(results...))
	}
}
