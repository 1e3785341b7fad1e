package fitcontext.client;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.function.Executable;

/** What the tests share. */
final class Fixtures {
    static final Program SERVER = Program.server("--max-request-size", "1MB");
    static final Client CLIENT = Client.builder(SERVER.address()).build();
    static final Options CHAT = Options.builder(Format.OPENAI_CHAT).budget(3000).build();
    static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private Fixtures() {}

    /** An OpenAI Chat request in which the model has read so many chapters, each a third of CHAT's budget or so. */
    static ObjectNode book(int chapters) {
        var request = Json.read("{\"model\": \"gpt-4o\"}", ObjectNode.class);
        var messages = request.putArray("messages");
        messages.addObject().put("role", "user").put("content", "Read the book.");
        for (int chapter = 1; chapter <= chapters; chapter++) {
            String id = "call_" + chapter;
            var call = messages.addObject().put("role", "assistant").putArray("tool_calls").addObject();
            call.put("id", id).put("type", "function").putObject("function")
                    .put("name", "read").put("arguments", "{\"chapter\": " + chapter + "}");
            messages.addObject().put("role", "tool").put("tool_call_id", id)
                    .put("content", ("Chapter " + chapter + " goes on and on. ").repeat(100));
        }
        return request;
    }

    static ObjectNode message(JsonNode request, int index) {
        return (ObjectNode) request.get("messages").get(index);
    }

    static JsonNode stats(Program provider) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(provider.address() + "/stats")).build();
        return Json.read(HTTP.send(request, HttpResponse.BodyHandlers.ofString()).body(), JsonNode.class);
    }

    static FitContextException assertRefused(String reason, Executable call) {
        var error = assertThrows(FitContextException.class, call);
        assertEquals(reason, error.reason(), error.getMessage());
        return error;
    }
}
