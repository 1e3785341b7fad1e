package fitcontext.client;

/** The shape of a request. */
public enum Format {
    OPENAI_CHAT,
    OPENAI_RESPONSES,
    ANTHROPIC,
    GEMINI,
    BEDROCK,
    /** The contract's own messages, for any other framework. See {@link Request#typed}. */
    TYPED;

    String messagesKey() {
        return switch (this) {
            case OPENAI_RESPONSES -> "input";
            case GEMINI -> "contents";
            default -> "messages";
        };
    }
}
