package fitcontext.client;

import fitcontext.v1.Edit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** The edited messages of the last view, which the server need not send again, and the view that they make. */
final class Edits {
    private record Held(Edit edit, Object value, Snapshot snapshot) {}

    private Map<String, Held> held = new HashMap<>();

    Set<String> heldIds() {
        return held.keySet();
    }

    /** The request to send. */
    <T> T view(Parts<T> parts, fitcontext.v1.Fit fit) {
        fit.getNewEditsList().forEach(edit -> held.put(edit.getId(), decoded(parts, edit)));
        var inUse = new HashMap<String, Held>();
        var editIds = fit.getEditIdsList().iterator();
        var view = new ArrayList<>(fit.getViewCount());
        for (int index : fit.getViewList()) {
            view.add(index >= 0 ? parts.messages().get(index) : use(editIds.next(), parts, inUse));
        }
        boolean isWhole = inUse.isEmpty() && view.size() == parts.messages().size();
        T body = isWhole ? parts.unchanged() : parts.withMessages(view);
        if (fit.hasEnvelopeEdit()) {
            var change = fit.getEnvelopeEdit();
            body = parts.withValue(body, change.getPathList(), use(change.getId(), parts, inUse));
        }
        held = inUse;
        return body;
    }

    /** The caller may have changed an edit that it was given, such as by adding a cache mark. That is decoded anew. */
    private Object use(String id, Parts<?> parts, Map<String, Held> inUse) {
        var kept = held.get(id);
        var intact = kept.snapshot().matches(kept.value()) ? kept : decoded(parts, kept.edit());
        inUse.put(id, intact);
        return intact.value();
    }

    private static Held decoded(Parts<?> parts, Edit edit) {
        Object value = parts.decode(edit);
        return new Held(edit, value, new Snapshot(value));
    }
}
