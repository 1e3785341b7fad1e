package fitcontext.client;

import static fitcontext.client.Fixtures.CHAT;
import static fitcontext.client.Fixtures.CLIENT;
import static fitcontext.client.Fixtures.SERVER;
import static fitcontext.client.Fixtures.assertRefused;
import static fitcontext.client.Fixtures.book;
import static fitcontext.client.Fixtures.message;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.fasterxml.jackson.databind.node.ObjectNode;
import fitcontext.v1.CursorStatus;
import fitcontext.v1.Entry;
import fitcontext.v1.Stage;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ConversationTest {
    @Test
    void aWarmStepSendsOnlyTheNewMessages() throws IOException {
        try (var relay = new Relay(SERVER.address()); var client = Client.builder(relay.address()).build()) {
            var chat = client.conversation(Options.builder(Format.OPENAI_CHAT).budget(100_000).build());
            for (var forms : List.of(
                    List.of(Request.of(book(5)), Request.of(book(6))),
                    List.of(Request.of(book(7).toString()), Request.of(book(8).toString())))) {
                chat.fit(forms.get(0));
                var fit = chat.fit(forms.get(1));
                var sent = relay.lastRequest().getConversation();
                assertEquals(2, sent.getEntriesList().stream().filter(Entry::hasJson).count());
                assertTrue(sent.hasEnvelopeSha256());
                assertEquals(CursorStatus.CURSOR_STATUS_USED, fit.details().getCursorStatus());
            }
            assertEquals(4, relay.requests.size());
        }
    }

    @Test
    void editsAreSentOnceAndTheHistoryIsLeftAlone() {
        var chat = CLIENT.conversation(CHAT);
        var history = book(4);
        var first = chat.fit(Request.of(history));
        var second = chat.fit(Request.of(history));
        assertEquals(Stage.STAGE_CLEAR_TOOL_RESULTS, first.stage());
        assertNotEquals(0, first.details().getNewEditsCount());
        assertEquals(0, second.details().getNewEditsCount());
        assertEquals(first.body(), second.body());
        assertFalse(second.prefixChanged());
        assertSame(message(history, 1), message(second.body(), 1));
        assertEquals(book(4), history);
    }

    @Test
    void aChangeDeepInAnOldMessageOrInTheEnvelopeIsNoticed() {
        var chat = CLIENT.conversation(CHAT);
        var history = book(2);
        int before = chat.fit(Request.of(history)).tokens();
        ((ObjectNode) history.at("/messages/1/tool_calls/0/function")).put("arguments", "more ".repeat(50));
        int changed = chat.fit(Request.of(history)).tokens();
        history.putArray("tools").addObject().put("type", "function").putObject("function").put("name", "read");
        int withTools = chat.fit(Request.of(history)).tokens();
        assertTrue(before < changed && changed < withTools);
        assertEquals(CLIENT.fit(Request.of(history), CHAT).tokens(), withTools);
    }

    @Test
    void aChangeToAViewDoesNotReachTheNextView() {
        var chat = CLIENT.conversation(CHAT);
        var fit = chat.fit(Request.of(book(4)));
        var original = fit.body().deepCopy();
        message(fit.body(), fit.details().getViewList().indexOf(-1)).put("content", "Scribbled on.");
        assertEquals(original, chat.fit(Request.of(book(4))).body());
    }

    @Test
    void usageThatIsRefusedFailsOnlyOneCall() {
        var chat = CLIENT.conversation(CHAT);
        var request = Request.of(book(1));
        int tokens = chat.fit(request).tokens();
        chat.reportUsage("not JSON");
        assertRefused("MALFORMED", () -> chat.fit(request));
        assertEquals(tokens, chat.fit(request).tokens());
        chat.reportUsage(tokens + 500L);
        assertTrue(chat.fit(request).tokens() >= tokens + 500);
    }

    @Test
    void tooLongNamesABudgetThatWouldDo() {
        var request = Request.of(book(0));
        var options = Options.builder(Format.OPENAI_CHAT);
        var error = assertThrows(ContextTooLongException.class, () -> CLIENT.fit(request, options.budget(1).build()));
        assertFalse(error.userMessage().isBlank());
        assertEquals(book(0), CLIENT.fit(request, options.budget((int) error.minBudget()).build()).body());
    }

    @Test
    void threadsShareAClient() {
        var expected = IntStream.range(0, 8).mapToObj(size -> CLIENT.fit(Request.of(book(size)), CHAT).body()).toList();
        var views = IntStream.range(0, 8).parallel().mapToObj(size -> CLIENT.fit(Request.of(book(size)), CHAT).body());
        assertEquals(expected, views.toList());
    }

    @Test
    void textsAreCountedWithALoneSurrogateAsTheReplacementCharacter() {
        var counts = CLIENT.estimateTexts(List.of("", "abc\ud83d", "abc\ufffd", "abc?"), null, "script");
        assertEquals(0, counts.get(0));
        assertEquals(counts.get(2), counts.get(1));
        assertNotEquals(counts.get(3), counts.get(1));
    }
}
