package fitcontext.client;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;

/** Reads what any provider's SDK returns or throws, without depending on one. */
final class Replies {
    private Replies() {}

    /** The usage in a reply that is JSON text, a tree or a map. Null if there is none, as with a stream. */
    static Object usageOf(Object reply) {
        Object fields = reply instanceof String text ? parsedOrNull(text) : reply;
        for (String name : List.of("usage", "usageMetadata", "usage_metadata")) {
            if (fields instanceof JsonNode tree && tree.path(name).isObject()) {
                return tree.get(name);
            }
            if (fields instanceof Map<?, ?> map && map.get(name) instanceof Map<?, ?> usage) {
                return usage;
            }
        }
        return null;
    }

    /** 0 if there is none. OpenAI's, Anthropic's and Amazon's exceptions have statusCode(); Google's have code(). */
    static int statusOf(Exception error) {
        for (String name : List.of("statusCode", "code")) {
            try {
                Object code = error.getClass().getMethod(name).invoke(error);
                if (code instanceof Integer status && status >= 100 && status < 600) {
                    return status;
                }
            } catch (ReflectiveOperationException absent) {
                continue;
            }
        }
        return 0;
    }

    private static JsonNode parsedOrNull(String text) {
        try {
            return Json.read(text, JsonNode.class);
        } catch (FitContextException notJson) {
            return null;
        }
    }
}
