//! Operations on owners, modes, ACLs, extended attributes and quotas.

use minidfs_protocol::{
    Result, bail, error,
    messages::namenode::{
        AclChange, AclEntry, ChangeAcl, CheckAccess, GetAclStatus, GetXAttrs, ListXAttrs, QuotaChange, RemoveXAttr,
        STICKY, SetOwner, SetPermission, SetQuota, SetXAttr, XAttr, parse_access,
    },
};
use serde_json::{Value, json};

use super::{Answer, Web, query::missing};
use crate::shell::xattr;

pub async fn set_owner(web: &Web) -> Answer {
    let [owner, group] = ["owner", "group"].map(|name| web.query.text(name).map(str::to_owned));
    if owner.is_none() && group.is_none() {
        bail!(InvalidArgument, "Both owner and group are empty.");
    }
    web.change(SetOwner { path: web.path(), owner, group }).await
}

pub async fn set_permission(web: &Web) -> Answer {
    web.change(SetPermission { path: web.path(), mode: web.query.mode("permission")?.unwrap_or(0o755) }).await
}

pub async fn check_access(web: &Web) -> Answer {
    let access = web.query.parsed("fsaction", "like r-x", parse_access)?.ok_or_else(|| missing("fsaction"))?;
    web.change(CheckAccess { path: web.path(), access }).await
}

pub async fn set_quota(web: &Web) -> Answer {
    let change = |name| {
        let parse = |text: &str| match text.parse().ok()? {
            i64::MAX => Some(QuotaChange::Keep),
            -1 => Some(QuotaChange::Clear),
            limit => limit.try_into().ok().map(QuotaChange::Set),
        };
        web.query.parsed(name, "a limit, or -1 for none", parse).map(|change| change.unwrap_or(QuotaChange::Keep))
    };
    web.change(SetQuota { path: web.path(), names: change("namespacequota")?, space: change("storagespacequota")? })
        .await
}

pub async fn change_acl(web: &Web, change: AclChange) -> Answer {
    web.change(ChangeAcl { path: web.path(), change }).await
}

pub async fn acl_status(web: &Web) -> Result<Value> {
    let acl = web.call(GetAclStatus { path: web.path() }).await?;
    Ok(json!({"AclStatus": {
        "entries": Vec::from_iter(acl.entries.iter().map(AclEntry::to_string)),
        "group": acl.group, "owner": acl.owner,
        "permission": format!("{:o}", acl.mode), "stickyBit": acl.mode & STICKY != 0,
    }}))
}

pub async fn set_xattr(web: &Web) -> Answer {
    let value = xattr::decode(web.query.text("xattr.value").unwrap_or_default())
        .ok_or_else(|| error!(InvalidArgument, "xattr.value is not valid hexadecimal or Base64"))?;
    let xattr = XAttr { name: web.query.required("xattr.name")?.to_owned(), value };
    let allows = |flag| web.query.text("flag").is_none() || web.query.lists("flag", flag);
    web.change(SetXAttr { path: web.path(), xattr, may_create: allows("CREATE"), may_replace: allows("REPLACE") }).await
}

pub async fn remove_xattr(web: &Web) -> Answer {
    web.change(RemoveXAttr { path: web.path(), name: web.query.required("xattr.name")?.to_owned() }).await
}

pub async fn get_xattrs(web: &Web) -> Result<Value> {
    let encode = xattr::encoder(web.query.text("encoding"))
        .ok_or_else(|| error!(InvalidArgument, "the encoding must be text, hex or base64"))?;
    let names = web.query.all("xattr.name").map(str::to_owned).collect();
    let xattrs = web.call(GetXAttrs { path: web.path(), names }).await?;
    let describe = |XAttr { name, value }| json!({"name": name, "value": (!value.is_empty()).then(|| encode(&value))});
    Ok(json!({"XAttrs": Vec::from_iter(xattrs.into_iter().map(describe))}))
}

pub async fn list_xattrs(web: &Web) -> Result<Value> {
    // The names are a JSON array inside a JSON string.
    Ok(json!({"XAttrNames": serde_json::to_string(&web.call(ListXAttrs { path: web.path() }).await?)?}))
}
