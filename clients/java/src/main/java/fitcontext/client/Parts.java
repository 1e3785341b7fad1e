package fitcontext.client;

import com.google.protobuf.ByteString;
import fitcontext.v1.Edit;
import fitcontext.v1.Entry;
import java.util.List;
import java.util.Map;

/** A request in one of its forms, split into the messages and the envelope, which is all the rest. */
interface Parts<T> {
    /** A lone value in place of the array, as OpenAI's Responses API allows, counts as one message. */
    List<?> messages();

    Object envelope();

    /** An edit's body in this form. */
    Object decode(Edit edit);

    /** A copy of the request with other messages. */
    T withMessages(List<Object> view);

    /** The request with the messages as they were given. */
    T unchanged();

    /** A copy of the body with a new value at that path. */
    T withValue(T body, List<String> path, Object value);

    default String toJson(Object value) {
        return Json.write(value);
    }

    default Entry entry(int index) {
        try {
            return Entry.newBuilder().setJson(utf8(messages().get(index))).build();
        } catch (FitContextException error) {
            throw FitContextException.malformed(
                    "message " + index + ": " + error.getMessage(), Map.of("index", String.valueOf(index)));
        }
    }

    default void writeEnvelope(fitcontext.v1.Conversation.Builder conversation) {
        conversation.setEnvelope(utf8(envelope()));
    }

    private ByteString utf8(Object value) {
        return ByteString.copyFromUtf8(Surrogates.escaped(toJson(value)));
    }
}
