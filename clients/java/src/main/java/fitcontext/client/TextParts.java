package fitcontext.client;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import fitcontext.v1.Edit;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/** A request that is JSON text. Its values stay text, so nothing is lost by parsing and writing them. */
final class TextParts implements Parts<String> {
    private final String request;
    private final String key;
    private final Map<String, String> fields = new LinkedHashMap<>();
    private final List<String> messages = new ArrayList<>();

    /** With a null key, all values are fields. */
    TextParts(String request, String key) {
        this.request = request;
        this.key = key;
        try (var parser = Json.parser(request)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw notAnObject();
            }
            while (parser.nextToken() == JsonToken.FIELD_NAME) {
                String name = parser.currentName();
                parser.nextToken();
                if (name.equals(key)) {
                    fields.put(name, "[]"); // Holds the key's place.
                    readMessages(parser);
                } else {
                    fields.put(name, slice(parser));
                }
            }
            if (parser.nextToken() != null) {
                throw notAnObject();
            }
        } catch (IOException error) {
            throw notAnObject();
        }
    }

    @Override
    public List<?> messages() {
        return messages;
    }

    @Override
    public Object envelope() {
        var envelope = new LinkedHashMap<>(fields);
        envelope.remove(key);
        return joined(envelope);
    }

    @Override
    public String toJson(Object value) {
        return (String) value;
    }

    @Override
    public Object decode(Edit edit) {
        return edit.getJson().toStringUtf8();
    }

    @Override
    public String withMessages(List<Object> view) {
        var array = new StringJoiner(",", "[", "]");
        view.forEach(message -> array.add((String) message));
        var body = new LinkedHashMap<>(fields);
        body.put(key, array.toString());
        return joined(body);
    }

    @Override
    public String unchanged() {
        return request;
    }

    @Override
    public String withValue(String body, List<String> path, Object value) {
        var changed = new TextParts(body.stripLeading().startsWith("{") ? body : "{}", null).fields;
        var name = path.getFirst();
        var rest = path.subList(1, path.size());
        changed.put(name, rest.isEmpty() ? (String) value : withValue(changed.getOrDefault(name, "{}"), rest, value));
        return joined(changed);
    }

    private void readMessages(JsonParser parser) throws IOException {
        messages.clear(); // Of a repeated key the last counts, as on the server.
        if (parser.isExpectedStartArrayToken()) {
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                messages.add(slice(parser));
            }
        } else if (!parser.hasToken(JsonToken.VALUE_NULL)) {
            messages.add(slice(parser));
        }
    }

    /** The text of the value that starts at the parser's token. */
    private String slice(JsonParser parser) throws IOException {
        int start = (int) parser.currentTokenLocation().getCharOffset();
        parser.skipChildren().finishToken();
        return request.substring(start, (int) parser.currentLocation().getCharOffset());
    }

    private static String joined(Map<String, String> fields) {
        var object = new StringJoiner(",", "{", "}");
        fields.forEach((name, value) -> object.add(Surrogates.escaped(Json.write(name)) + ":" + value));
        return object.toString();
    }

    private static FitContextException notAnObject() {
        return FitContextException.malformed("the request is not one JSON object, or is nested too deeply", Map.of());
    }
}
