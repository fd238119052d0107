package minidfs.bridge.wire;

/** The kinds of message. A tag travels as its position here, and {@code wire.rs} says what follows each. */
public enum Tag {
  RUN, RECORDS, END, COMBINE, PROGRESS, DONE, FAILED,
  READ_INPUT, DESCRIBE_CLUSTER, SUBMIT, STATUS, AWAIT_CHANGE, KILL, COUNT_SLOTS, LIST_ATTEMPTS, REPLY
}
