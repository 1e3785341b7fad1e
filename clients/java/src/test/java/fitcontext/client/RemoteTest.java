package fitcontext.client;

import static fitcontext.client.Fixtures.CHAT;
import static fitcontext.client.Fixtures.SERVER;
import static fitcontext.client.Fixtures.assertRefused;
import static fitcontext.client.Fixtures.book;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.grpc.Status;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.context.Context;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(180) // Seconds. It only ends a test that hangs, so no machine is too slow.
class RemoteTest {
    private static final String TOKEN = "a-token-that-is-long-enough-to-be-safe";

    @AutoClose
    private final Relay relay;

    RemoteTest() throws IOException {
        relay = new Relay(SERVER.address());
    }

    private static ObjectNode fit(Client.Builder builder) {
        try (var client = builder.build()) {
            return client.fit(Request.of(book(1)), CHAT).body();
        }
    }

    private Client.Builder relayed() {
        return Client.builder(relay.address());
    }

    @Test
    void aServerThatIsDownIsAnErrorAndTheProviderIsNotCalled() {
        String address = relay.address();
        relay.close();
        try (var client = Client.builder(address).timeout(Duration.ofSeconds(1)).retries(1_000_000).build()) {
            var chat = client.conversation(CHAT);
            var error = assertThrows(
                    UnavailableException.class, () -> chat.send(Request.of(book(1)), body -> fail("it was sent on")));
            assertTrue(error.getMessage().startsWith("no answer from fitcontext at " + address));
        }
    }

    @Test
    void aLostConnectionIsRetriedAsOftenAsAllowedAndARefusalNever() {
        relay.faults.addAll(List.of(Status.UNAVAILABLE, Status.CANCELLED));
        assertEquals(book(1), fit(relayed().retries(2)));
        relay.faults.addAll(List.of(Status.UNAVAILABLE, Status.UNAVAILABLE));
        assertRefused("UNAVAILABLE", () -> fit(relayed().retries(1)));
        relay.faults.add(Status.PERMISSION_DENIED);
        assertRefused("PERMISSION_DENIED", () -> fit(relayed()));
        assertEquals(3 + 2 + 1, relay.requests.size());
    }

    @Test
    void aFailedCallLeavesTheConversationUsable() {
        try (var client = relayed().retries(0).build()) {
            var chat = client.conversation(CHAT);
            chat.fit(Request.of(book(1)));
            relay.faults.add(Status.UNAVAILABLE);
            assertRefused("UNAVAILABLE", () -> chat.fit(Request.of(book(2))));
            assertEquals(book(2), chat.fit(Request.of(book(2))).body());
        }
    }

    @Test
    void aServerThatHangsRunsIntoTheDeadline() {
        relay.isSilent = true;
        var error = assertRefused("DEADLINE_EXCEEDED", () -> fit(relayed().timeout(Duration.ofMillis(200))));
        assertInstanceOf(UnavailableException.class, error);
    }

    @Test
    void theServerIsToldTheCallersTimeout() {
        fit(relayed().timeout(Duration.ofDays(1)));
        assertTrue(relay.lastDeadline.timeRemaining(TimeUnit.HOURS) > 12);
    }

    @Test
    void anInterruptEndsACallAndStaysSet() {
        relay.isSilent = true;
        Thread.currentThread().interrupt();
        assertRefused("CANCELLED", () -> fit(relayed()));
        assertTrue(Thread.interrupted());
    }

    @Test
    void tooLargeARequestAndAClosedClientSaySo() {
        var client = Client.builder(SERVER.address()).build();
        assertRefused("LIMIT_EXCEEDED", () -> client.fit(Request.of(book(500)), CHAT));
        client.close();
        assertThrows(IllegalStateException.class, () -> client.fit(Request.of(book(1)), CHAT));
    }

    @Test
    void eachCallDeclaresItsSize() {
        fit(relayed());
        assertEquals(
                String.valueOf(relay.lastRequest().getSerializedSize()),
                relay.headers.get(0).get(Headers.key("fitcontext-request-bytes")));
    }

    @Test
    void theActiveTraceGoesWithTheCall() {
        String trace = "1a".repeat(16);
        String span = "2b".repeat(8);
        var active = Span.wrap(SpanContext.create(trace, span, TraceFlags.getSampled(), TraceState.getDefault()));
        Context.current().with(active).wrapSupplier(() -> fit(relayed())).get();
        fit(relayed());
        assertEquals("00-" + trace + "-" + span + "-01", relay.headers.get(0).get(Headers.key("traceparent")));
        assertNull(relay.headers.get(1).get(Headers.key("traceparent")));
    }

    @Test
    void aBadTokenIsNeitherSentNorQuoted(@TempDir Path folder) {
        var error = assertRefused("UNAUTHENTICATED", () -> fit(relayed().token("secret\nwords")));
        assertFalse(error.getMessage().contains("secret"));
        assertThrows(UncheckedIOException.class, () -> fit(relayed().tokenFile(folder.resolve("absent"))));
        assertEquals(List.of(), relay.headers);
    }

    @Test
    void mutualTlsAndATokenThatIsRotated(@TempDir Path folder) throws Exception {
        String recipe = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
                + " -addext subjectAltName=IP:127.0.0.1 -out cert.pem -keyout key.pem";
        Program.run(folder, Map.of(), recipe.split(" "));
        var cert = folder.resolve("cert.pem");
        var key = folder.resolve("key.pem");
        var tokens = Files.writeString(folder.resolve("tokens"), TOKEN);
        var file = Files.writeString(folder.resolve("token"), "an-old-token\n");
        try (var secure = Program.server(
                        "--tls-cert-file=" + cert, "--tls-key-file=" + key,
                        "--tls-client-ca-file=" + cert, "--token-file=" + tokens);
                var client = Client.builder(secure.address()).tls(cert, cert, key).tokenFile(file).build()) {
            var builder = Client.builder(secure.address()).token(TOKEN).retries(0);
            assertEquals(book(1), fit(builder.tls(cert, cert, key)));
            assertThrows(UnavailableException.class, () -> fit(builder.tls(cert)));
            assertThrows(UnavailableException.class, () -> fit(builder.tls(null, cert, key)));

            var request = Request.of(book(1));
            assertRefused("UNAUTHENTICATED", () -> client.fit(request, CHAT));
            Files.writeString(file, TOKEN + "\n");
            assertEquals(book(1), client.fit(request, CHAT).body());
            Files.delete(file);
            assertEquals(book(1), client.fit(request, CHAT).body());
        }
    }
}
