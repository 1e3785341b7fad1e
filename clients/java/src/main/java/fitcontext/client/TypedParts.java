package fitcontext.client;

import fitcontext.v1.Edit;
import fitcontext.v1.Entry;
import fitcontext.v1.Message;
import fitcontext.v1.ToolDefinition;
import java.util.List;
import java.util.Map;

/** A request in the typed format, whose envelope is its tools. */
record TypedParts(List<Message> messages, List<ToolDefinition> envelope) implements Parts<List<Message>> {
    TypedParts {
        messages = List.copyOf(messages);
        envelope = List.copyOf(envelope);
    }

    @Override
    public Entry entry(int index) {
        return Entry.newBuilder().setMessage(messages.get(index)).build();
    }

    @Override
    public void writeEnvelope(fitcontext.v1.Conversation.Builder conversation) {
        conversation.addAllTools(envelope);
    }

    @Override
    public Object decode(Edit edit) {
        return edit.getMessage();
    }

    @Override
    public List<Message> withMessages(List<Object> view) {
        return view.stream().map(Message.class::cast).toList();
    }

    @Override
    public List<Message> unchanged() {
        return messages;
    }

    @Override
    public List<Message> withValue(List<Message> body, List<String> path, Object value) {
        throw FitContextException.malformed("typed messages need Format.TYPED", Map.of("field", "format"));
    }
}
