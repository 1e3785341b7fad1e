// A streaming agent on openai-go. The middleware is all that it knows of fitting.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"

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
	model := openai.NewClient(option.WithMiddleware(fitting))

	request := openai.ChatCompletionNewParams{
		Model:    "gpt-4o",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(book.Task)},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "read", Parameters: openai.FunctionParameters{"type": "object", "properties": book.Properties},
		})},
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
	}
	for {
		var reply openai.ChatCompletionAccumulator
		stream := model.Chat.Completions.NewStreaming(context.Background(), request)
		for stream.Next() {
			reply.AddChunk(stream.Current())
		}
		if err := cmp.Or(stream.Err(), stream.Close()); err != nil {
			log.Fatal(err)
		}
		said := reply.Choices[0].Message
		if len(said.ToolCalls) == 0 {
			fmt.Println(said.Content)
			return
		}
		request.Messages = append(request.Messages, said.ToParam())
		for _, call := range said.ToolCalls {
			request.Messages = append(request.Messages, openai.ToolMessage(book.Read(call.Function.Arguments), call.ID))
		}
	}
}
