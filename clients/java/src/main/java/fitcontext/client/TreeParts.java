package fitcontext.client;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import fitcontext.v1.Edit;
import java.util.ArrayList;
import java.util.List;

/** A request that is a Jackson tree. */
final class TreeParts implements Parts<ObjectNode> {
    private final ObjectNode request;
    private final String key;
    private final List<JsonNode> messages = new ArrayList<>();

    TreeParts(ObjectNode request, String key) {
        this.request = request;
        this.key = key;
        if (request.path(key).isArray()) {
            request.get(key).forEach(messages::add);
        } else if (request.hasNonNull(key)) {
            messages.add(request.get(key));
        }
    }

    @Override
    public List<?> messages() {
        return messages;
    }

    @Override
    public Object envelope() {
        return copy(request).without(key);
    }

    @Override
    public Object decode(Edit edit) {
        return Json.read(edit.getJson().toStringUtf8(), JsonNode.class);
    }

    @Override
    public ObjectNode withMessages(List<Object> view) {
        var body = copy(request);
        var array = body.putArray(key);
        view.forEach(message -> array.add((JsonNode) message));
        return body;
    }

    @Override
    public ObjectNode unchanged() {
        return request.path(key).isArray() ? withMessages(List.copyOf(messages)) : copy(request);
    }

    @Override
    public ObjectNode withValue(ObjectNode body, List<String> path, Object value) {
        var name = path.getFirst();
        var rest = path.subList(1, path.size());
        return copy(body).set(name, rest.isEmpty() ? (JsonNode) value : withValue(copy(body.path(name)), rest, value));
    }

    private static ObjectNode copy(JsonNode node) {
        var copy = JsonNodeFactory.instance.objectNode();
        return node instanceof ObjectNode object ? copy.setAll(object) : copy;
    }
}
