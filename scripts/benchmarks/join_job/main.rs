//! A user's job with its own key type: joins orders to their users. `Join.java` is the same job for Hadoop.
//!
//! Users are `id,name`, and orders are `order,user,details`. A user's name sorts ahead of their orders, so the reducer
//! never has to hold any.

use minidfs_job::prelude::*;

record! {
    /// The user's own row has no order.
    #[derive(Clone)]
    struct Key { user: u64, order: Option<u64> }
}

record! {
    #[derive(Clone)]
    enum Row { User { name: TextBuf }, Order { order: u64, details: TextBuf } }
}

fn read_user(_: &u64, line: &Text, out: &mut Out<Key, Row>) -> Result {
    let [user, name] = line.columns(b',')?;
    out.emit(&Key { user: user.parse()?, order: None }, &Row::User { name: name.to_owned() });
    Ok(())
}

fn read_order(_: &u64, line: &Text, out: &mut Out<Key, Row>) -> Result {
    let [order, user, details] = line.columns(b',')?;
    let order = order.parse()?;
    out.emit(&Key { user: user.parse()?, order: Some(order) }, &Row::Order { order, details: details.to_owned() });
    Ok(())
}

fn join_rows(key: &Key, rows: Values<Row>, out: &mut Out<(u64, TextBuf), (u64, TextBuf)>) -> Result {
    let mut user = None;
    for row in rows {
        match (row, &user) {
            (Row::User { name }, _) => user = Some((key.user, name)),
            (Row::Order { order, details }, Some(user)) => out.emit(user, &(order, details)),
            (Row::Order { .. }, None) => {
                println!("no user {}", key.user);
                out.count("Join", "Orders without a user", 1)?;
            }
        }
    }
    Ok(())
}

fn join() -> Job {
    Job::named("join")
        .map(read_user)
        .called("users")
        .map(read_order)
        .called("orders")
        .partition_by(|key, reduces| (key.user % u64::from(reduces)) as u32)
        .group_by(|a, b| a.user == b.user)
        .reduce(join_rows)
}

fn main() -> ExitCode {
    minidfs_job::main(&[join], |driver| {
        let [users, orders, output] = driver.expect_args("<users> <orders> <out>")?;
        driver.job(join).input_for("users", users).input_for("orders", orders).output(output).run().map(drop)
    })
}
