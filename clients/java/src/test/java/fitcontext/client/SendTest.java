package fitcontext.client;

import static fitcontext.client.Fixtures.CHAT;
import static fitcontext.client.Fixtures.CLIENT;
import static fitcontext.client.Fixtures.HTTP;
import static fitcontext.client.Fixtures.book;
import static fitcontext.client.Fixtures.stats;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class SendTest {
    private static final Options ROOMY = Options.builder(Format.OPENAI_CHAT).budget(100_000).build();

    /** Shaped like the exceptions of the providers' SDKs. */
    public static final class Refusal extends IOException {
        private static final long serialVersionUID = 1;
        private final int status;

        Refusal(int status, String body) {
            super(body);
            this.status = status;
        }

        public int statusCode() {
            return status;
        }
    }

    private static String post(Program provider, String body) throws IOException, InterruptedException {
        var request = HttpRequest.newBuilder(URI.create(provider.address() + "/chat/completions"))
                .POST(HttpRequest.BodyPublishers.ofString(body));
        var response = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        if (response.statusCode() != 200) {
            throw new Refusal(response.statusCode(), response.body());
        }
        return response.body();
    }

    @Test
    void usageCorrectsTheNextCount() throws Exception {
        try (var provider = Program.provider("--hidden-tokens", "5000")) {
            var chat = CLIENT.conversation(ROOMY);
            var request = Request.of(book(1).toString());
            String reply = chat.send(request, body -> post(provider, body));
            int reported = Json.read(reply, JsonNode.class).at("/usage/prompt_tokens").asInt();
            assertTrue(chat.lastFit().orElseThrow().tokens() < reported / 2);
            assertEquals(reported, chat.fit(request).tokens(), reported * 0.1);
        }
    }

    @Test
    void usageIsFoundInAMapAndMayBeAbsent() {
        var request = Request.of(book(1));
        for (Object reply : List.of(Map.of("usage", Map.of("prompt_tokens", 5000)), "Plain words.", List.of())) {
            var chat = CLIENT.conversation(ROOMY);
            assertSame(reply, chat.send(request, body -> reply));
            assertEquals(reply instanceof Map, chat.fit(request).tokens() >= 5000);
        }
    }

    @Test
    void usageThatCannotBeReadFailsACallOnlyIfTheCallerGaveIt() {
        var request = Request.of(book(1));
        var chat = CLIENT.conversation(ROOMY);
        chat.send(request, body -> Map.of("usage", Map.of("total_tokens", 5)));
        chat.send(request, body -> Map.of("usage", Map.of()));
        chat.send(request, body -> Map.of("usage", Map.of()));
        chat.reportUsage(Map.of());
        assertEquals("MALFORMED", assertThrows(FitContextException.class, () -> chat.fit(request)).reason());
    }

    @Test
    void anOverflowIsFittedTighterAndSentAgain() throws Exception {
        try (var provider = Program.provider("--window", "4000")) {
            var chat = CLIENT.conversation(ROOMY);
            String reply = chat.send(Request.of(book(12).toString()), body -> post(provider, body));
            assertTrue(reply.contains("call_13"));
            assertEquals(1, stats(provider).get("overflows").asInt());
            assertEquals(1, stats(provider).get("answered").asInt());
        }
    }

    @Test
    void aSecondOverflowIsTooLong() {
        var calls = new AtomicInteger();
        var refusal = new Refusal(400, "Your input exceeds the context window of this model.");
        var chat = CLIENT.conversation(ROOMY);
        var error = assertThrows(ContextTooLongException.class, () -> chat.send(Request.of(book(12)), body -> {
            calls.incrementAndGet();
            throw refusal;
        }));
        assertEquals(2, calls.get());
        assertSame(refusal, error.getCause());
        assertFalse(error.userMessage().isBlank());
    }

    @Test
    void otherErrorsOfTheProviderPassThrough() {
        var calls = new AtomicInteger();
        var refusal = new Refusal(429, "Rate limit reached.");
        var chat = CLIENT.conversation(CHAT);
        assertSame(refusal, assertThrows(Refusal.class, () -> chat.send(Request.of(book(1)), body -> {
            calls.incrementAndGet();
            throw refusal;
        })));
        assertEquals(1, calls.get());
        assertEquals(429, Replies.statusOf(refusal));
    }
}
