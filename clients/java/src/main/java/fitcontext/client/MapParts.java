package fitcontext.client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import fitcontext.v1.Edit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A request that is a map. */
final class MapParts implements Parts<Map<String, Object>> {
    private final Map<String, ?> request;
    private final String key;
    private final List<Object> messages = new ArrayList<>();

    MapParts(Map<String, ?> request, String key) {
        this.request = request;
        this.key = key;
        Object given = request.get(key);
        switch (given) {
            case null -> { }
            case Collection<?> items -> messages.addAll(items);
            case ArrayNode items -> items.forEach(messages::add);
            case Object[] items -> messages.addAll(Arrays.asList(items));
            default -> messages.add(given);
        }
    }

    @Override
    public List<?> messages() {
        return messages;
    }

    @Override
    public Object envelope() {
        var envelope = new LinkedHashMap<>(request);
        envelope.remove(key);
        return envelope;
    }

    @Override
    public Object decode(Edit edit) {
        return Json.read(edit.getJson().toStringUtf8(), Object.class);
    }

    @Override
    public Map<String, Object> withMessages(List<Object> view) {
        var body = new LinkedHashMap<String, Object>(request);
        body.put(key, view);
        return body;
    }

    @Override
    public Map<String, Object> unchanged() {
        return request.get(key) instanceof List ? withMessages(new ArrayList<>(messages)) : copy(request);
    }

    @Override
    public Map<String, Object> withValue(Map<String, Object> body, List<String> path, Object value) {
        var name = path.getFirst();
        var rest = path.subList(1, path.size());
        var changed = copy(body);
        changed.put(name, rest.isEmpty() ? value : withValue(copy(body.get(name)), rest, value));
        return changed;
    }

    private static Map<String, Object> copy(Object owner) {
        var copy = new LinkedHashMap<String, Object>();
        Object fields = owner instanceof Map ? owner : Json.read(Json.write(owner), Object.class);
        if (fields instanceof Map<?, ?> map) {
            map.forEach((name, value) -> copy.put(name.toString(), value));
        }
        return copy;
    }
}
