package fitcontext

import (
	"context"

	pb "fitcontext.local/client/fitcontextv1"
)

// Estimate is the best count of a request or of texts.
type Estimate struct {
	Tokens       int   // The total. For a request, with system text, tools and the provider's overhead.
	EntryTokens  []int // The share of each message or text.
	Tokenizer    string
	Exact        bool // Whether text was counted by the model's own tokenizer.
	MarginTokens int  // What fitting adds to Tokens.
}

// Estimate counts a request, given as to [Conversation.Fit]. The options' budget, policy and cursor play no part.
func (c *Client) Estimate(ctx context.Context, request any, options Options) (*Estimate, error) {
	read, err := readRequest(request, options.Format)
	if err != nil {
		return nil, err
	}
	input := &pb.EstimateTokensRequest_Conversation{Conversation: read.wire(options, read.unsent())}
	return c.estimate(ctx, &pb.EstimateTokensRequest{Input: input})
}

// EstimateTexts counts plain texts, with no overhead. Of the options it reads Model and Tokenizer.
func (c *Client) EstimateTexts(ctx context.Context, texts []string, options Options) (*Estimate, error) {
	input := &pb.Texts{Model: options.Model, Tokenizer: options.Tokenizer}
	for _, text := range texts {
		input.Texts = append(input.Texts, wireText(text))
	}
	return c.estimate(ctx, &pb.EstimateTokensRequest{Input: &pb.EstimateTokensRequest_Texts{Texts: input}})
}

func (c *Client) estimate(ctx context.Context, request *pb.EstimateTokensRequest) (*Estimate, error) {
	response, err := call(ctx, c, c.service.EstimateTokens, request)
	if err != nil {
		return nil, err
	}
	answer := response.GetEstimate()
	return &Estimate{
		Tokens: int(answer.GetTokens()), EntryTokens: ints(answer.GetEntryTokens()),
		Tokenizer: answer.GetTokenizer(), Exact: answer.GetExact(), MarginTokens: int(answer.GetMarginTokens()),
	}, nil
}
