import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.core.JsonValue;
import com.openai.core.ObjectMappers;
import com.openai.models.FunctionDefinition;
import com.openai.models.FunctionParameters;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import com.openai.models.chat.completions.ChatCompletionToolMessageParam;
import com.openai.models.completions.CompletionUsage;
import fitcontext.client.Client;
import fitcontext.client.Format;
import fitcontext.client.Options;
import fitcontext.client.Request;
import java.util.List;
import java.util.Map;

/** An agent that reads a book far longer than its budget, with the OpenAI SDK. */
public final class OpenAiAgent {
    public static void main(String[] args) throws JsonProcessingException {
        var openai = OpenAIOkHttpClient.fromEnv();
        var json = ObjectMappers.jsonMapper(); // Only the SDK's own mapper writes its objects as the API takes them.
        var parameters = FunctionParameters.builder()
                .putAdditionalProperty("type", JsonValue.from("object"))
                .putAdditionalProperty("properties", JsonValue.from(Map.of("chapter", Map.of("type", "integer"))))
                .build();
        var history = ChatCompletionCreateParams.builder()
                .model("gpt-4o")
                .addFunctionTool(FunctionDefinition.builder().name("read").parameters(parameters).build())
                .addUserMessage("Read all 30 chapters, in turn.");

        var target = System.getenv().getOrDefault("FITCONTEXT_TARGET", "127.0.0.1:50051");
        var options = Options.builder(Format.OPENAI_CHAT).budget(16_000).agentNotice(true).build();
        try (var client = Client.builder(target).build()) {
            var chat = client.conversation(options);
            for (int step = 0; step < 50; step++) {
                ObjectNode request = json.valueToTree(history.build()._body());
                var reply = chat.send(
                        Request.of(request),
                        view -> openai.chat().completions().create(ChatCompletionCreateParams.builder()
                                .body(json.treeToValue(view, ChatCompletionCreateParams.Body.class))
                                .build()),
                        completion -> completion.usage().map(CompletionUsage::promptTokens).orElse(null));
                var fit = chat.lastFit().orElseThrow();
                System.out.println("sent " + fit.tokens() + " of " + fit.tokensBefore() + " tokens: " + fit.stage());

                var message = reply.choices().getFirst().message();
                history.addMessage(message);
                var calls = message.toolCalls().orElse(List.of());
                if (calls.isEmpty()) {
                    System.out.println(message.content().orElse(""));
                    break;
                }
                for (var call : calls) {
                    int chapter = json.readTree(call.asFunction().function().arguments()).path("chapter").asInt();
                    history.addMessage(ChatCompletionToolMessageParam.builder()
                            .toolCallId(call.asFunction().id())
                            .content(("Chapter " + chapter + " goes on and on. ").repeat(300))
                            .build());
                }
            }
        } finally {
            openai.close();
        }
    }
}
