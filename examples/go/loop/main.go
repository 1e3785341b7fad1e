// An agent loop that calls the client itself, and so sees what each fit did.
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
	chat := client.Conversation(fitcontext.Options{
		Format: fitcontext.OpenAIChat, Budget: 16_000, Policy: &fitcontext.Policy{AgentNotice: true},
	})

	ctx, model := context.Background(), openai.NewClient()
	request := openai.ChatCompletionNewParams{
		Model:    "gpt-4o",
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(book.Task)},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "read", Parameters: openai.FunctionParameters{"type": "object", "properties": book.Properties},
		})},
	}
	for {
		reply, err := fitcontext.Send(ctx, chat, request, func(fit *fitcontext.Fit) (*openai.ChatCompletion, error) {
			fmt.Printf("%d of %d tokens, %s\n", fit.Tokens, fit.TokensBefore, fit.Stage)
			view := option.WithRequestBody("application/json", fit.Body)
			return model.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{}, view)
		})
		if err != nil {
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
