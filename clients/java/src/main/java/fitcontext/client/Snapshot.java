package fitcontext.client;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.BooleanNode;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.NumericNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.protobuf.MessageLite;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * What a value held at one moment, as a flat list of its immutable leaves. They are shared with the value, so a check
 * compares references and reads no text.
 */
final class Snapshot {
    private enum Mark { OBJECT, ARRAY, END }

    private record Written(String json) {}

    private final Object[] leaves;

    /** The value must have no cycle, so write it as JSON first. */
    Snapshot(Object value) {
        var found = new ArrayList<>();
        walk(value, found::add);
        leaves = found.toArray();
    }

    boolean matches(Object value) {
        int[] next = {0};
        try {
            // Containers end in a mark, so a walk that agrees at each step ends with the last leaf.
            return walk(value, leaf -> Objects.equals(leaves[next[0]++], leaf));
        } catch (FitContextException unwritable) {
            return false; // Sending it reports the fault, with the message's index.
        }
    }

    /** Stops as soon as the visitor returns false. */
    private static boolean walk(Object value, Predicate<Object> visitor) {
        if (isImmutable(value)) {
            return visitor.test(value);
        }
        return switch (value) {
            case ObjectNode object -> walkFields(object.properties(), visitor);
            case ArrayNode array -> walkItems(array, visitor);
            case Map<?, ?> map -> walkFields(map.entrySet(), visitor);
            case List<?> list -> walkItems(list, visitor);
            case MessageLite message -> visitor.test(message);
            default -> visitor.test(new Written(Json.write(value)));
        };
    }

    private static boolean isImmutable(Object value) {
        return value instanceof TextNode || value instanceof String || value == null
                || value instanceof NumericNode || value instanceof BooleanNode || value instanceof NullNode
                || value instanceof Integer || value instanceof Long || value instanceof Double
                || value instanceof Boolean;
    }

    private static boolean walkFields(Iterable<? extends Map.Entry<?, ?>> fields, Predicate<Object> visitor) {
        if (!visitor.test(Mark.OBJECT)) {
            return false;
        }
        for (var field : fields) {
            if (!visitor.test(field.getKey()) || !walk(field.getValue(), visitor)) {
                return false;
            }
        }
        return visitor.test(Mark.END);
    }

    private static boolean walkItems(Iterable<?> items, Predicate<Object> visitor) {
        if (!visitor.test(Mark.ARRAY)) {
            return false;
        }
        for (Object item : items) {
            if (!walk(item, visitor)) {
                return false;
            }
        }
        return visitor.test(Mark.END);
    }
}
