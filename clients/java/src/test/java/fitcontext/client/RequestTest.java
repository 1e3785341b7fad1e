package fitcontext.client;

import static fitcontext.client.Fixtures.CHAT;
import static fitcontext.client.Fixtures.CLIENT;
import static fitcontext.client.Fixtures.assertRefused;
import static fitcontext.client.Fixtures.book;
import static fitcontext.client.Fixtures.message;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RequestTest {
    private static final String NUMBERS = "[123456789012345678901234567890,0.10000000000000000000000010]";

    record Turn(String role, StringBuilder content) {}

    @Test
    void bigNumbersAndUnknownFieldsSurviveAnEdit() {
        var history = book(4).put("seed", "NUMBERS");
        history.get("messages").forEach(message -> ((ObjectNode) message).put("unknown", "NUMBERS"));
        String json = history.toString().replace("\"NUMBERS\"", NUMBERS);
        var text = CLIENT.fit(Request.of(json), CHAT);
        var tree = CLIENT.fit(Request.of(Json.read(json, ObjectNode.class)), CHAT);
        assertTrue(text.details().getEditIdsCount() > 0);
        for (String view : List.of(text.body(), tree.body().toString())) {
            assertTrue(view.endsWith("\"seed\":" + NUMBERS + "}"));
            assertEquals(json.split("unknown").length, view.replace("\"unknown\":" + NUMBERS, "\0").split("\0").length);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"-1.50E+3", "0", "true", "null", "\"a\\\\\"", "\"\\u00e9 📚 \\\"]}\"", "[ 1 , { } ]"})
    void textIsSlicedExactly(String value) {
        String padding = "\"" + "é".repeat(100_000) + "\"";
        String json = " {\"a\":%2$s,\r\n\"b\" : %1$s , \"messages\":[%1$s, %1$s ,%1$s],\"c\":%1$s}\n";
        var parts = new TextParts(json.formatted(value, padding), "messages");
        assertEquals(List.of(value, value, value), parts.messages());
        assertEquals("{\"a\":%2$s,\"b\":%1$s,\"c\":%1$s}".formatted(value, padding), parts.envelope());
    }

    @Test
    void textThatFitsComesBackAsItCame() {
        String json = book(1).toPrettyString();
        assertSame(json, CLIENT.fit(Request.of(json), CHAT).body());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "[]", "secret", "{\"messages\": [\"secret", "{\"messages\": [{}", "{} {}", "{secret}"})
    void textThatIsNoObjectIsRefusedAndNotQuoted(String json) {
        var error = assertRefused("MALFORMED", () -> CLIENT.fit(Request.of(json), CHAT));
        assertFalse(error.getMessage().contains("secret"));
        assertNull(error.getCause());
    }

    @Test
    void aLoneInputStaysALoneValue() {
        var options = Options.builder(Format.OPENAI_RESPONSES).budget(1000).build();
        var map = Map.of("model", "gpt-4o", "input", "Hello.");
        String json = Json.write(map);
        var tree = Json.read(json, ObjectNode.class);
        assertEquals(map, CLIENT.fit(Request.of(map), options).body());
        assertEquals(json, CLIENT.fit(Request.of(json), options).body());
        assertEquals(tree, CLIENT.fit(Request.of(tree), options).body());
    }

    @Test
    void aLoneSurrogateSurvivesAnEdit() {
        var history = book(4);
        message(history, 2).put("unknown", "half \ud83d");
        var fit = CLIENT.fit(Request.of(history), CHAT);
        assertTrue(fit.details().getClearedIndexesList().contains(2));
        assertEquals("half \ud83d", message(fit.body(), 2).get("unknown").asText());
    }

    @Test
    void anObjectOfTheCallersComesBackAndIsWatched() {
        var turn = new Turn("user", new StringBuilder("Hello."));
        var request = Request.of(Map.of("model", "gpt-4o", "messages", List.of(turn)));
        var chat = CLIENT.conversation(CHAT);
        var fit = chat.fit(request);
        assertSame(turn, ((List<?>) fit.body().get("messages")).get(0));
        turn.content().append(" And more.".repeat(20));
        assertTrue(chat.fit(request).tokens() > fit.tokens());
    }

    @Test
    void aMessageThatIsNotJsonIsNamed() {
        var cycle = new HashMap<String, Object>();
        cycle.put("content", cycle);
        for (Object bad : List.of(cycle, new Object())) {
            var messages = new ArrayList<Object>(List.of(message(book(0), 0)));
            messages.add(bad);
            var error = assertRefused("MALFORMED", () -> CLIENT.fit(Request.of(Map.of("messages", messages)), CHAT));
            assertEquals("1", error.details().get("index"));
        }
    }
}
