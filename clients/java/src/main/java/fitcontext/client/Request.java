package fitcontext.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import fitcontext.v1.Message;
import fitcontext.v1.ToolDefinition;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * A provider's request with the whole history. It is read at each use and never changed.
 *
 * @param <T> the form of the fitted request, which is the form that it was given in
 */
public final class Request<T> {
    private final Function<String, Parts<T>> splitter;

    private Request(Function<String, Parts<T>> splitter) {
        this.splitter = splitter;
    }

    /** JSON text. Each value that is not edited comes back character for character. */
    public static Request<String> of(String json) {
        return new Request<>(key -> new TextParts(json, key));
    }

    public static Request<ObjectNode> of(ObjectNode tree) {
        return new Request<>(key -> new TreeParts(tree, key));
    }

    /** Maps and lists, which may hold anything that Jackson can write. */
    public static Request<Map<String, Object>> of(Map<String, ?> map) {
        return new Request<>(key -> new MapParts(map, key));
    }

    /** For {@link Format#TYPED}. The view is the messages to send; the tools are only counted. */
    public static Request<List<Message>> typed(List<Message> messages, List<ToolDefinition> tools) {
        return new Request<>(key -> new TypedParts(messages, tools));
    }

    Parts<T> split(String messagesKey) {
        return splitter.apply(messagesKey);
    }
}
